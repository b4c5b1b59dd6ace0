"""Calibrating prediction intervals on out-of-fold errors."""

from dataclasses import dataclass, replace

import numpy as np

from ..learners.export import export
from ..learners.families.xgboost import XGBoost
from ..learners.fit import Resources
from ..problem.losses import SquaredError
from ..problem.problem import Problem
from ..problem.rows import Rows
from ..runtime.encoding import Target
from ..runtime.interval import Drift, Interval, expected_errors, spread_inputs
from ..runtime.member import Member

# Finest where users ask.
COVERAGES = (
    *np.round(np.arange(0.05, 0.79, 0.05), 2),
    *np.round(np.arange(0.8, 0.995, 0.01), 2),
    0.995,
    0.999,
)
LEAST_SPREAD_ROWS = 100  # With fewer, where errors are large cannot be told from luck.
MOST_SPREAD_ROWS = 10_000
MOST_SPREAD_COLUMNS = 100
CROSS_FIT_PARTS = 3
LEAST_SIDE_SHARE = 0.1  # Of the other side's distance, so that each bound has some.
_SPREAD_BOOSTER = {
    "trees": 14,
    "max_depth": 3,
    "learning_rate": 0.25,
    "max_bin": 32,
    "subsample": 0.8,
}


@dataclass(frozen=True)
class Spread:
    """A small model of the error's size. Without one, intervals have one width."""

    member: Member | None = None
    expected: np.ndarray | float = 1.0  # For the scored rows, each from a fit without that row.


def fit_spread(problem: Problem, outputs: np.ndarray) -> Spread:
    scored = problem.scored
    outputs = _as_totals(problem, scored.target.central(outputs))
    errors = np.abs(_as_totals(problem, scored.y[:, None]) - outputs)[:, 0]
    errors = np.minimum(errors, np.quantile(errors, 0.99))  # Or a few outliers would get the trees.
    inputs = spread_inputs(scored.features, outputs)
    if scored.timeline:  # How large errors were on some date says nothing of later ones.
        inputs[:, list(scored.timeline.clocks)] = 0
    rows = Rows(
        features=inputs,
        y=errors / (errors.mean() or 1),
        weights=scored.weights,
        levels=(0,) * inputs.shape[1],  # Splits on sets of levels would make it large.
        target=Target("error"),
        loss=SquaredError(),
    )
    params = {
        **_SPREAD_BOOSTER,
        "min_child_weight": max(20, len(rows) // 200),
        "columns": MOST_SPREAD_COLUMNS,
    }

    def fitted_on(rows: Rows) -> Member:
        fit = XGBoost().start(params, rows.sample(MOST_SPREAD_ROWS), Resources(problem.seed))
        fit.grow(fit.checkpoints[0])
        return replace(export(fit), booster=None)

    parts = problem.clusters[problem.scored_positions] % CROSS_FIT_PARTS
    expected = np.ones(len(rows))
    for part in np.unique(parts):
        held = parts == part
        if not held.all():
            member = fitted_on(rows.take(np.flatnonzero(~held)))
            expected[held] = expected_errors(member, scored.features[held], outputs[held])
    return Spread(fitted_on(rows), expected)


def calibrate(problem: Problem, held_out: np.ndarray, spread: Spread) -> Interval:
    """Split conformal quantiles: the ⌈(n + 1) × coverage⌉-th smallest of n scaled errors.

    Errors below and above are each scaled by their own tail, so that both sides miss as often.
    """
    scored = problem.scored
    centres = scored.target.central(problem.standardised(held_out))
    errors = _as_totals(problem, scored.y[:, None] - centres)[:, 0] / spread.expected
    shape = errors
    if scored.timeline:  # A period's bias says nothing of the next one's.
        shape = np.concatenate([errors[f] - np.median(errors[f]) for f in problem.fold_slices])
    distances = {}
    for coverage in COVERAGES:
        rank = int(np.ceil((len(errors) + 1) * coverage - 1e-9))
        if rank > len(errors):
            continue
        sides = np.ones(2)
        if len(errors) >= LEAST_SPREAD_ROWS:
            tails = np.quantile(shape, [(1 - coverage) / 2, (1 + coverage) / 2]) * (-1, 1)
            sides = tails.clip(LEAST_SIDE_SHARE * tails.max()) if tails.max() > 0 else sides
        scaled = np.maximum(-errors / sides[0], errors / sides[1])
        distances[float(coverage)] = sides * np.partition(scaled, rank - 1)[rank - 1]
    widening = np.maximum.accumulate(np.reshape(list(distances.values()), (-1, 2)))
    lower, upper = (tuple(float(f"{each:.4g}") for each in side) for side in widening.T)
    return Interval(spread.member, tuple(distances), upper, _drift(problem.rows), lower)


def _as_totals(problem: Problem, standardised: np.ndarray) -> np.ndarray:
    """Bounds are on a row's own target, and not on its rate."""
    exposures = problem.scored.exposures
    return standardised if exposures is None else standardised * exposures[:, None]


def _drift(rows: Rows) -> Drift | None:
    timeline = rows.timeline
    if timeline is None or timeline.feature is None or rows.times is None:
        return None
    return Drift(timeline.feature, float(rows.times.max()), float(timeline.horizon))
