"""The default ensemble: regularised weights over every trial, pruned to few members."""

from dataclasses import replace

import numpy as np

from ..runtime.blend import Blend
from .calibration import best_temperature
from .pool import Pool, best_trial

MOST_MEMBERS = 10  # Each costs a final fit and time in every prediction.
LEAST_WEIGHT = 0.03  # A lighter member changes the loss by less than its noise.
# The share of loss that fewer members may cost. Only on many rows can so little be measured.
SPEED_ALLOWANCE = 0.001
LEAST_ROWS_TO_TRIM = 2500


def regularised_ensemble(pool: Pool, draw: int) -> Blend:
    members = np.array([member for member in range(len(pool.trials)) if not pool.excess([member])])
    if not len(members):
        return best_trial(pool, draw)
    weights = pool.solve(draw, members, regularised=True)
    while len(kept := _survivors(pool, members, weights)) < len(members):
        members = members[kept]
        weights = pool.solve(draw, members, regularised=True)
    if pool.problem.telling_rows >= LEAST_ROWS_TO_TRIM:
        members, weights = _trimmed(pool, draw, members, weights)

    blend = Blend(pool.spread(members, weights))
    scored = pool.problem.scored
    if scored.classes:
        temperature = best_temperature(scored.y, blend.apply(pool.outputs), pool.weightings[draw])
        blend = replace(blend, temperature=temperature)
    return pool.calibrated(draw, blend)


def _survivors(pool: Pool, members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The positions to keep after one step of pruning. The others' weights may then grow."""
    everyone = np.arange(len(members))
    has_weight = weights >= min(LEAST_WEIGHT / 4, weights.max())
    if not has_weight.all():
        return everyone[has_weight]
    if pool.excess(members):
        burdens = [_share_of_limits(pool, member) for member in members]
        return np.delete(everyone, np.argmin(weights / burdens))
    if weights.min() < LEAST_WEIGHT or len(members) > MOST_MEMBERS:
        dropped = max(1, (len(members) - MOST_MEMBERS) // 2)
        return np.sort(np.argsort(weights)[dropped:])
    return everyone


def _trimmed(
    pool: Pool, draw: int, members: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Without the lightest members, as long as the time they take buys next to nothing."""

    def loss(members: np.ndarray, weights: np.ndarray) -> float:
        outputs = Blend(pool.spread(members, weights)).apply(pool.outputs)
        return pool.problem.smooth_metric.loss(
            pool.problem.scored.y, outputs, pool.weightings[draw]
        )

    allowed = loss(members, weights) * (1 + SPEED_ALLOWANCE)
    while len(members) > 1:
        fewer = np.delete(members, weights.argmin())
        their_weights = pool.solve(draw, fewer, regularised=True)
        if loss(fewer, their_weights) > allowed:
            break
        members, weights = fewer, their_weights
    return members, weights


def _share_of_limits(pool: Pool, member: int) -> float:
    footprint = pool.footprint([member])
    return 1e-9 + footprint.size / pool.limit.size + footprint.latency_ms / pool.limit.latency_ms
