"""The four blends that Shahhosseini, Hu and Pham (2019) compare, each of one trial a family."""

from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
from scipy.optimize import nnls

from ..runtime.blend import Blend
from ..selection.choice import CandidateSpec, of_stage
from ..selection.pool import Pool
from ..selection.weights import solve_simplex
from .member_search import STAGE

CONFIGURATIONS = 5  # Of each learner, in the paper. It found that more overfit.
LEARNERS = 4
SWAPPING_PASSES = 2  # Where combinations are too many to list. A third seldom changes anything.


def average(pool: Pool, draw: int) -> Blend:
    members = tuned_alone(pool, draw)
    return pool.blend(draw, members, np.full(len(members), 1 / len(members)))


def stacked(pool: Pool, draw: int) -> Blend:
    """Linear regression on the members' outputs; non-negative if they are probabilities."""
    members = tuned_alone(pool, draw)
    scored = pool.problem.scored
    root_weights = np.sqrt(pool.weightings[draw])[:, None]
    columns = np.column_stack([(pool.outputs[member] * root_weights).ravel() for member in members])
    wanted = (scored.perfect_outputs * root_weights).ravel()
    if scored.classes:
        return pool.blend(draw, members, nnls(columns, wanted)[0] + 1e-12)  # Never all zero.
    *weights, intercept = np.linalg.lstsq(np.hstack([columns, root_weights]), wanted)[0]
    return replace(pool.blend(draw, members, np.array(weights)), intercept=float(intercept))


def cowe(pool: Pool, draw: int) -> Blend:
    """Each family's best trial, with the best convex weights."""
    members = tuned_alone(pool, draw)
    return pool.blend(draw, members, pool.solve(draw, members))


def cowe_ith(pool: Pool, draw: int) -> Blend:
    """The combination of one trial per family whose best convex weights do best."""
    members = tuned_together(pool, draw)
    return pool.blend(draw, members, pool.solve(draw, members))


def tuned_alone(pool: Pool, draw: int) -> np.ndarray:
    return np.array([family[pool.losses[draw, family].argmin()] for family in _by_family(pool)])


def tuned_together(pool: Pool, draw: int) -> np.ndarray:
    families = _by_family(pool)
    best = tuned_alone(pool, draw)
    start = np.array(pool.spread(best, pool.solve(draw, best)))
    gram = pool.solver.gram(pool.weightings[draw], start)

    def loss(members: np.ndarray) -> float:
        part = gram[np.ix_(members, members)]
        weights = solve_simplex(part)
        return weights @ part @ weights

    if len(families) <= LEARNERS and prod(map(len, families)) <= CONFIGURATIONS**LEARNERS:
        return min(map(np.array, product(*families)), key=loss)
    for _ in range(SWAPPING_PASSES):
        for position, family in enumerate(families):
            swaps = np.tile(best, (len(family), 1))
            swaps[:, position] = family
            best = min(swaps, key=loss)
    return best


def _by_family(pool: Pool) -> list[np.ndarray]:
    """Each learner's trials. The prior is no learner, and counts only where it is alone."""
    names = [name for name in dict.fromkeys(pool.families) if name != "prior"] or ["prior"]
    return [np.flatnonzero(pool.families == name) for name in names]


PAPER_BLENDS = [
    CandidateSpec("cowe-ith", of_stage(STAGE), cowe_ith),
    CandidateSpec("cowe", of_stage(STAGE), cowe),
    CandidateSpec("stacked", of_stage(STAGE), stacked),
    CandidateSpec("average", of_stage(STAGE), average),
]
