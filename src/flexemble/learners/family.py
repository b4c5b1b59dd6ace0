"""A family: one kind of learner, with all that a search needs to know about it."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ..problem.rows import Rows
from .around_mean import AroundMean, on_squared_error
from .effects.columns import could_have_effects, has_free_text
from .features.views import ALL_DERIVED, SUMMARIES
from .fit import Fit, Params, Resources
from .root import RootFit, is_skewed
from .space import SWITCH, Choice, Range, Space
from .time.baseline import OnTrend, on_recent_rows
from .time.clocks import GuardedClocks
from .time.settings import looks_only_ahead, time_space
from .wrapped import Starter, on_best_columns, on_effects, on_sample, on_step

# Up to here, kernels and forests are among the best and cheapest members, and trees stay small.
SMALL_ROWS = 3000
NARROW_FEATURES = 300  # With more, most columns only cost time, and members screen them.
# How many sums, differences and ratios of columns a member gets, or which other features.
PAIRS = Choice((0, 6, 12, 24, ALL_DERIVED, SUMMARIES))
# Any family's configurations may have these, which change the rows that it is given.
SHARED_PARAMETERS = {
    "effects": "whether texts, ids and places come with the effects that are learnt for them",
    "rows": "a cap on the training rows",
    "columns": "how many of the best columns to keep",
    "power": "the power of the target to learn",
    "clocks": "whether features that only tell the time are held at their range, or hidden",
    "half_life": "after how many horizons a row's weight has halved",
    "trend": "the settings of a trend, of which the member learns what is left",
    "mean_correction": "the factor that undoes a power's bias, as the folds found it",
    "final_rounds": "for a refit, how many rounds the member had, in place of stopping early",
    "around_mean": "whether quantiles are set around a learnt mean, in place of being learnt",
    "distances": "how far from that mean they lie, as the folds found it",
}


def is_wide(rows: Rows) -> bool:
    return rows.feature_count > NARROW_FEATURES


@dataclass(frozen=True)
class Configuration:
    family: str
    params: Params

    @property
    def key(self) -> str:
        return json.dumps([self.family, self.params], sort_keys=True, default=repr)


@dataclass(frozen=True)
class Workload:
    """What a family's first configurations are fitted to: the table, and how tight time is."""

    rows: Rows
    rate_multiplier: float = 1.0  # Above one where the table is large for the budget.

    @property
    def is_small(self) -> bool:
        return len(self.rows) <= SMALL_ROWS

    def shared(self, family: Family) -> Params:
        """The shared parameters that a family's first configurations have."""
        return self.columns(family) | self.effects(family)

    def columns(self, family: Family) -> Params:
        """Has a member see only the best of a wide table's columns, and fewer if time is tight."""
        if not (is_wide(self.rows) and family.columns_when_wide):
            return {}
        return {"columns": round(family.columns_when_wide / self.rate_multiplier)}

    def effects(self, family: Family) -> Params:
        """In time order, what an id meant in the past often misleads, so only text starts so."""
        is_promising = has_free_text if looks_only_ahead(self.rows) else could_have_effects
        return {"effects": True} if family.takes_effects and is_promising(self.rows) else {}

    @property
    def bins(self) -> int:
        """On few rows, scanning a booster's bins costs more than filling them."""
        return 63 if self.is_small else 255

    @property
    def root(self) -> Params:
        """Has a member learn the square root of a skewed target."""
        return {"power": 0.5} if is_skewed(self.rows) else {}

    @property
    def dispersion(self) -> float:
        """How many times more rows a leaf needs than usual: many, where most counts are zero."""
        rows = self.rows
        if rows.target.form != "positive":
            return 1.0
        return float(np.clip(np.average((rows.y - 1) ** 2, weights=rows.weights), 1, 20))

    def learning_rate(self, usual: float) -> float:
        return min(usual * self.rate_multiplier, 0.5)  # Higher rates overshoot.

    def row_cap(self, rows_at_25_features: int) -> int:
        """Wider tables get fewer rows for the same time, down to what still gives a fair fit."""
        return max(
            rows_at_25_features
            * 25
            // np.clip(self.rows.feature_count, 25, NARROW_FEATURES).item(),
            5000,
        )


class Family(ABC):
    """Subclass this in a module of `learners.families`, and default runs will try it.

    The driver imports that module too, so it must import its library only inside its methods.
    Besides its own hyperparameters, a configuration may have any of SHARED_PARAMETERS.
    """

    name: str
    depth_parameter: ClassVar[str | None] = None  # The one that `max_depth` limits.
    learns_roots: ClassVar[bool] = True
    adapts_to_time: ClassVar[bool] = True  # Whether it takes `clocks`, `half_life` and `trend`.
    takes_effects: ClassVar[bool] = True
    learns_quantiles: ClassVar[bool] = False  # Or else it sets them around the mean.
    keeps_monotone: ClassVar[bool] = False  # Or else constraints leave it out.
    columns_when_wide: ClassVar[int | None] = 200  # None for all of them.
    preload: ClassVar[tuple[str, ...]] = ()  # Modules that a worker imports before it is timed.

    @abstractmethod
    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit: ...

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        """What a default run tries first, each under its rank among all by gain per second."""
        return {}

    def compact_configurations(self, workload: Workload) -> list[Params]:
        """Those that say much in few bytes, to try early under a size or latency limit."""
        return []

    def space(self, rows: Rows) -> Space:
        """The hyperparameters that a default run varies after the first configurations."""
        return {}

    def supports(self, rows: Rows) -> bool:
        return self.keeps_monotone or not rows.monotone

    def learns_mean(self, params: Params, rows: Rows) -> bool:
        """Whether it is trained on squared error, though the loss has a kink."""
        if rows.monotone and rows.loss.has_kink and self.depth_parameter:
            return True  # Boosters then set their leaves afresh, which breaks the constraints.
        return bool(rows.loss.quantiles) and params.get("around_mean", not self.learns_quantiles)

    def obstacle(self) -> str | None:
        """Why this process cannot train the family, and the cure. It runs in a worker."""
        return None

    @property
    def is_in_default_runs(self) -> bool:
        return type(self).first_configurations is not Family.first_configurations

    @property
    def uses_gpu(self) -> bool:
        return False

    def on_device(self, device: str) -> Family:
        return self

    def start(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        own = {name: value for name, value in params.items() if name not in SHARED_PARAMETERS}
        start: Starter = partial(self.new_fit, own, resources=resources)
        # From the inside out: each step wraps those before it.
        if (power := self.power(params)) != 1:
            start = partial(RootFit, power, params.get("mean_correction", 1.0), start)
        if "columns" in params:
            start = partial(on_best_columns, params["columns"], start)
        if rows.timeline and self.adapts_to_time:
            start = partial(on_step, GuardedClocks, (params.get("clocks", "held"),), start)
        if "rows" in params:
            start = partial(on_sample, params["rows"], resources.seed, start)
        if rows.timeline and params.get("half_life"):
            start = partial(on_recent_rows, params["half_life"], start)
        if rows.timeline and params.get("trend"):
            start = partial(OnTrend, params["trend"], start)
        return self.start_outermost(start, params, rows)

    def start_outermost(self, start: Starter, params: Params, rows: Rows) -> Fit:
        if self.learns_mean(params, rows):
            if rows.loss.quantiles:
                start = partial(AroundMean, params.get("distances"), start)
            else:
                start = partial(on_squared_error, start)
        if params.get("effects"):
            start = partial(on_effects, start)
        return start(rows)

    def power(self, params: Params) -> float:
        """Of the target, that this configuration learns. What a trend leaves has no root."""
        return params.get("power", 1) if self.learns_roots and not params.get("trend") else 1

    def search_space(self, rows: Rows) -> Space:
        """`space`, with those of the shared parameters that suit these rows."""
        space = dict(self.space(rows))
        if space and self.learns_roots and is_skewed(rows):
            space["power"] = Choice((1, 0.5, 0.25))
        if space and is_wide(rows) and self.columns_when_wide:
            most = min(rows.feature_count, 4 * self.columns_when_wide)
            space["columns"] = Range(10, most, log=True, integer=True)
        if space and self.takes_effects and could_have_effects(rows):
            space["effects"] = SWITCH
        if space and rows.loss.quantiles and self.learns_quantiles:
            space["around_mean"] = SWITCH
        if space and self.adapts_to_time:
            space |= time_space(rows)
        return space

    def no_deeper_than(self, params: Params, max_depth: int | None) -> Params:
        if not (self.depth_parameter and max_depth):
            return params
        depth = np.minimum(params.get(self.depth_parameter, max_depth), max_depth)
        return {**params, self.depth_parameter: depth.tolist()}
