"""What the options let one booster be: its size, and the ranges to tune."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import UserError
from ..learners.boosting.schedule import PER_TREE, check_values
from ..learners.fit import Params
from ..learners.space import Range
from ..options import SearchOptions
from ..options.search import THESIS_METHODS
from ..problem.rows import Rows

THESIS_TREES = 5
USUAL_TREES = 100  # XGBoost's own defaults.
USUAL_DEPTH = 6
PRUNED_DEPTH = 8  # Where splits are counted, a deep branch costs no more than a wide one.
MOST_DEPTH = 64
# Ørebæk (2021), section 5.
SCENARIOS = {
    1: ("learning_rate",),
    2: ("max_depth",),
    3: ("learning_rate", "max_depth", "subsample"),
    4: ("learning_rate", "max_depth", "subsample", "colsample_bytree"),
}


@dataclass(frozen=True)
class BoosterSpace:
    trees: int
    depth: int
    ranges: dict[str, Range] = field(default_factory=dict)  # Empty leaves the choice to us.
    screening: Params = field(default_factory=dict)  # For a wide table.
    splits: int | None = None  # The most in all trees together.
    margins: int = 1  # The trees in one round.

    @property
    def is_deep(self) -> bool:
        """Deep trees have splits to spare, and spend most of their time scanning bins."""
        return self.depth > 8

    @property
    def fixed(self) -> Params:
        """What holds wherever a search does not say otherwise."""
        return {
            "trees": self.trees,
            "max_depth": min(self.depth, USUAL_DEPTH),
            "target_units": True,
            **self.screening,
        }

    def within_splits(self, params: Params) -> Params:
        """With no more rounds, nor depth, than leave even full trees within the limit on splits."""
        if self.splits is None:
            return params
        deepest = int(np.log2(self.splits // self.margins + 1))
        depths = np.minimum(params["max_depth"], deepest)
        rounds = self.splits // (self.margins * (2 ** int(depths.max()) - 1))
        if rounds == 1 and depths.ndim:  # One tree has no ramps.
            params = {name: np.ravel(value)[0].item() for name, value in params.items()}
            depths = depths[0]
        return {**params, "max_depth": depths.tolist(), "trees": min(params["trees"], rounds)}


def booster_space(options: SearchOptions, rows: Rows) -> BoosterSpace:
    """Refuses ranges that XGBoost would not honour."""
    as_published = options.method in THESIS_METHODS
    trees = (
        options.max_trees or options.max_splits or (THESIS_TREES if as_published else USUAL_TREES)
    )
    margins = rows.loss.margin_count
    if options.max_splits and options.max_splits < margins:
        raise UserError(f"max_splits must be at least {margins}, one for each class.")
    if options.max_depth:
        depth = options.max_depth
    elif as_published and not options.max_trees:
        depth = thesis_depth(rows)
    elif options.max_splits and not options.max_trees:
        depth = PRUNED_DEPTH
    else:
        depth = USUAL_DEPTH
    ranges = user_ranges(options.ranges, depth)
    if options.scenario or (as_published and not ranges):
        # The thesis tried incremental search on the learning rate alone.
        scenario = options.scenario or (1 if options.method == "incremental" else max(SCENARIOS))
        ranges = {**thesis_ranges(scenario, depth), **ranges}
    ranges = rounded(ranges, options.rounding)
    return BoosterSpace(trees, depth, ranges, splits=options.max_splits, margins=margins)


def thesis_depth(rows: Rows) -> int:
    """The thesis's trees may be as deep as the table is wide."""
    return min(rows.feature_count, MOST_DEPTH)


def thesis_ranges(scenario: int, depth: int) -> dict[str, Range]:
    ranges = {
        "learning_rate": Range(0.01, 1),
        "max_depth": Range(1, depth, integer=True),
        "subsample": Range(0.6, 1),
        "colsample_bytree": Range(0.8, 1),
    }
    return {name: ranges[name] for name in SCENARIOS[scenario]}


def user_ranges(ranges: Mapping[str, tuple[float, float]], depth: int) -> dict[str, Range]:
    """Checked. One that spans orders of magnitude is searched by its logarithm."""
    for name, (low, high) in ranges.items():
        check_values(name, [low, high])
        if low > high:
            raise UserError(f"The range of {name} must go from low to high, not {low}:{high}.")
        if name == "max_depth" and high > depth:
            raise UserError(f"The range of max_depth passes the limit of {depth}: raise max_depth.")
    return {
        name: Range(low, high, log=0 < low < high / 100, integer=PER_TREE[name].integer)
        for name, (low, high) in ranges.items()
    }


def rounded(ranges: Mapping[str, Range], step: float | None) -> dict[str, Range]:
    return {name: replace(dimension, step=step) for name, dimension in ranges.items()}
