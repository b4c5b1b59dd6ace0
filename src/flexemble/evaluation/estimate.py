"""An honest score for a choice made on the folds.

Bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis, 2018): make the
choice again on each resample of the scored rows, and judge it on the rows the resample left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..problem.problem import Problem
from ..runtime.blend import Blend

# A resample leaves out 1/e of the rows, which makes its score this much noisier than the table's.
_LEFT_OUT_NOISE = np.sqrt(np.expm1(1))


@dataclass(frozen=True)
class Estimate:
    loss: float
    standard_error: float
    held_out: np.ndarray  # Each row's output under a choice that was made without it.


def resample(problem: Problem) -> np.ndarray:
    """Weightings of the scored rows, drawn cluster by cluster. The first is the table itself."""
    codes = np.unique(problem.clusters[problem.scored_positions], return_inverse=True)[1]
    clusters = codes.max() + 1
    # The bias, and so the need for resamples, falls as tables grow.
    count = int(np.clip(150_000 // len(codes), 12, 50)) if clusters > 1 else 0
    rng = np.random.default_rng(problem.seed)
    draws = (
        np.bincount(rng.integers(clusters, size=clusters), None, clusters) for _ in range(count)
    )
    counts = [np.ones(clusters), *(draw for draw in draws if not draw.all())]
    return np.array(counts)[:, codes] * problem.scored.weights


def estimate(
    problem: Problem, outputs: Sequence[np.ndarray], weightings: np.ndarray, blends: Sequence[Blend]
) -> Estimate:
    """Correct the loss of `blends[0]`, given what was chosen under each of `weightings`."""
    y, metric, final = problem.scored.y, problem.metric, blends[0]
    final_outputs = final.apply(outputs)
    loss = problem.loss(final_outputs, final.threshold)
    if len(blends) < 3:
        return Estimate(loss, loss, final_outputs)
    left_out = (weightings[1:] == 0) * problem.scored.weights
    held_out, losses = final_outputs.copy(), []
    for blend, weights in zip(blends[1:], left_out, strict=True):
        resampled = blend.apply(outputs)
        losses.append(metric.loss(y, resampled, weights, blend.threshold))
        held_out[weights > 0] = resampled[weights > 0]
    # Subtracting the final choice's loss on the same rows cancels the luck of which were left out.
    optimism = np.mean(losses - metric.losses(y, final_outputs, left_out, final.threshold))
    standard_error = np.std(losses, ddof=1) / _LEFT_OUT_NOISE
    return Estimate(loss + max(float(optimism), 0), float(standard_error), held_out)
