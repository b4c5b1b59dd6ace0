"""Calibrating prediction intervals on out-of-fold errors."""

from dataclasses import replace

import numpy as np

from ..problem.problem import Problem, Rows
from ..runtime.encoding import Target
from ..runtime.interval import Interval, expected_errors, spread_inputs
from ..runtime.member import Member
from .fit import Learner
from .saving import export

COVERAGES = (*np.round(np.arange(0.05, 0.79, 0.05), 2), *np.round(np.arange(0.8, 0.995, 0.01), 2))
COVERAGES += (0.995, 0.999)
LEAST_SPREAD_ROWS = 100
_SPREAD = {"trees": 14, "max_depth": 3, "learning_rate": 0.25, "max_bin": 32, "subsample": 0.8}


def fit_spread(
    problem: Problem, booster: Learner, outputs: np.ndarray
) -> tuple[Member, np.ndarray]:
    """A small model of the error's size, and its cross-fitted values for the scored rows."""
    scored = problem.scored
    errors = np.abs(scored.y - outputs[:, 0])
    errors = np.minimum(errors, np.quantile(errors, 0.99))
    errors = errors / (errors.mean() or 1)
    inputs = spread_inputs(scored.features, outputs)
    # Categories count as numbers here: splits on sets of levels would make it large.
    rows = Rows(inputs, errors, scored.weights, (0,) * inputs.shape[1], Target("error"))
    params = {**_SPREAD, "min_child_weight": max(20, len(rows) // 200)}

    def fitted(rows: Rows) -> Member:
        fit = booster(params, rows.sample(10_000), problem.seed)
        fit.grow(fit.checkpoints[0])
        return replace(export(fit), booster=None)

    parts = problem.clusters[problem.scored_positions] % 3
    expected = np.ones(len(rows))
    for held in (parts == part for part in np.unique(parts) if (parts != part).any()):
        spread = fitted(rows.take(np.flatnonzero(~held)))
        expected[held] = expected_errors(spread, scored.features[held], outputs[held])
    return fitted(rows), expected


def calibrate(errors: np.ndarray, spread: Member | None, expected: np.ndarray) -> Interval:
    """Split conformal quantiles: the ⌈(n + 1) × coverage⌉-th smallest of n scaled errors."""
    ratios, count = np.sort(np.abs(errors) / expected), len(errors)
    ranks = {float(c): int(np.ceil((count + 1) * c - 1e-9)) for c in COVERAGES}
    quantiles = {c: float(f"{ratios[rank - 1]:.5g}") for c, rank in ranks.items() if rank <= count}
    return Interval(spread, tuple(quantiles), tuple(quantiles.values()))
