"""An honest score for a choice made on the folds.

Bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis, 2018): make the
choice again on each resample of the scored rows, and judge it on the rows the resample left out.
"""

from dataclasses import dataclass

import numpy as np

from ..problem.problem import Problem
from .pool import Pool, Rule

# A resample leaves out 1/e of the rows, which makes its score this much noisier than the table's.
_LEFT_OUT_NOISE = np.sqrt(np.expm1(1))
# The bias, and so the need for resamples, falls as tables grow.
RESAMPLED_ROWS = 150_000
FEWEST_RESAMPLES, MOST_RESAMPLES = 12, 50


@dataclass(frozen=True)
class Estimate:
    loss: float
    standard_error: float
    held_out: np.ndarray  # Each row's output under a choice that was made without it.


def resample(problem: Problem) -> np.ndarray:
    """Weightings of the scored rows, drawn cluster by cluster. The first is the table itself."""
    codes = np.unique(problem.clusters[problem.scored_positions], return_inverse=True)[1]
    clusters = codes.max() + 1
    rng = np.random.default_rng(problem.seed)
    draws = [np.ones(clusters)]
    for _ in range(np.clip(RESAMPLED_ROWS // len(codes), FEWEST_RESAMPLES, MOST_RESAMPLES)):
        counts = np.bincount(rng.integers(clusters, size=clusters), minlength=clusters)
        if not counts.all():  # Or nothing is left out to judge it on.
            draws.append(counts)
    return np.array(draws)[:, codes] * problem.scored.weights


def estimate(pool: Pool, rule: Rule) -> Estimate:
    problem = pool.problem
    y = problem.scored.y
    final = pool.choose(rule)
    final_outputs = final.apply(pool.outputs)
    loss = problem.loss(final_outputs, final.threshold)
    if len(pool.weightings) < 3:  # Too few clusters to say anything of the error.
        return Estimate(loss, loss, final_outputs)

    left_out = (pool.weightings[1:] == 0) * problem.scored.weights
    held_out = final_outputs.copy()
    losses = []
    for draw, weights in enumerate(left_out, 1):
        blend = pool.choose(rule, draw)
        outputs = blend.apply(pool.outputs)
        losses.append(problem.metric.loss(y, outputs, weights, blend.threshold))
        held_out[weights > 0] = outputs[weights > 0]
    # Subtracting the final choice's loss on the same rows cancels the luck of which were left out.
    optimism = np.mean(losses - problem.metric.losses(y, final_outputs, left_out, final.threshold))
    standard_error = np.std(losses, ddof=1) / _LEFT_OUT_NOISE
    return Estimate(loss + max(float(optimism), 0), float(standard_error), held_out)
