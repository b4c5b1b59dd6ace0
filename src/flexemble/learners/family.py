"""A family: one kind of learner, with all that a search needs to know about it."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ..problem.rows import Rows
from .fit import Fit, Params, Resources
from .root import RootFit, is_skewed
from .space import Choice, Space

# Up to here, kernels and forests are among the best and cheapest members, and trees stay small.
SMALL_ROWS = 3000
NARROW_FEATURES = 300  # With more, splines and kernels cost more time than they earn weight.
PAIRS = Choice((0, 6, 12, 24))  # How many sums, differences and ratios of columns a member gets.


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

    @property
    def is_narrow(self) -> bool:
        return self.rows.feature_count <= NARROW_FEATURES

    @property
    def bins(self) -> int:
        """On few rows, scanning a booster's bins costs more than filling them."""
        return 63 if self.is_small else 255

    @property
    def root(self) -> Params:
        """Has a member learn the square root of a skewed target."""
        return {"power": 0.5} if is_skewed(self.rows) else {}

    def learning_rate(self, usual: float) -> float:
        return min(usual * self.rate_multiplier, 0.5)  # Higher rates overshoot.

    def row_cap(self, rows_at_25_features: int) -> int:
        """Wider tables get fewer rows for the same time, down to what still gives a fair fit."""
        return max(rows_at_25_features * 25 // max(self.rows.feature_count, 25), 5000)


class Family(ABC):
    """Subclass this in a module of `learners.families`, and default runs will try it.

    The driver imports that module too, so it must import its library only inside its methods.
    Besides its own hyperparameters, any configuration may have `rows`, a cap on the training rows,
    and `power`, to learn that power of the target. A final fit then has a `mean_correction` too.
    """

    name: str
    depth_parameter: ClassVar[str | None] = None  # The one that `max_depth` limits.
    learns_roots: ClassVar[bool] = True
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

    def schedule(self, params: Params, rounds: int) -> dict[str, np.ndarray] | None:
        """For a booster, each hyperparameter's value for every tree."""
        return None

    def obstacle(self) -> str | None:
        """Why this process cannot train the family, and the cure. It runs in a worker."""
        return None

    @property
    def uses_gpu(self) -> bool:
        return False

    def on_device(self, device: str) -> "Family":
        return self

    def start(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        own = dict(params)
        most_rows = own.pop("rows", len(rows))
        power = own.pop("power", 1)
        correction = own.pop("mean_correction", 1.0)
        if most_rows < len(rows):
            sample = partial(rows.sample, most_rows, resources.seed)
            rows = rows.cached(("sample", most_rows), sample)
        if power != 1:
            return RootFit(self.new_fit, power, correction, own, rows, resources)
        return self.new_fit(own, rows, resources)

    def search_space(self, rows: Rows) -> Space:
        """`space`, with the roots of a skewed target."""
        space = self.space(rows)
        if space and self.learns_roots and is_skewed(rows):
            return {**space, "power": Choice((1, 0.5, 0.25))}
        return space

    def no_deeper_than(self, params: Params, max_depth: int | None) -> Params:
        if not (self.depth_parameter and max_depth):
            return params
        depth = np.minimum(params.get(self.depth_parameter, max_depth), max_depth)
        return {**params, self.depth_parameter: depth.tolist()}
