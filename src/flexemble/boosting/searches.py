"""The booster searches, each as a strategy for the search loop."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..evaluation.fit import Cost, Params
from ..evaluation.problem import Problem
from ..search.optimisers import Cma, Optimiser, RandomSearch, Tpe
from ..search.space import Range, Space, point_of
from ..search.strategies import Tuning
from .spaces import gather, repeated

_RAMPED = ("learning_rate", "max_depth", "colsample_bynode", "reg_lambda")


@dataclass(frozen=True)
class BoosterSpace:
    trees: int
    depth: int
    ranges: dict[str, Range] = field(default_factory=dict)  # Empty leaves the choice to us.

    @property
    def fixed(self) -> Params:
        return {"trees": self.trees, "max_depth": min(self.depth, 6)}


def published(space: BoosterSpace, sampler: str, rng: np.random.Generator, groups: int) -> Tuning:
    """The traditional search with one group of trees, and the holistic one with more."""
    dimensions: Space = repeated(space.ranges, groups) if groups > 1 else {**space.ranges}
    fixed = {**space.fixed, "published": True, "target_units": True, "shape": "groups"}
    optimiser = _sampler(sampler, len(dimensions), rng)
    return Tuning("xgboost", dimensions, optimiser, lambda values: {**fixed, **gather(values)})


def incremental_step(
    space: BoosterSpace, sampler: str, rng: np.random.Generator, frozen: Params, trees: int
) -> Tuning:
    """Tunes the trees after those in `frozen`, up to `trees`."""
    dimensions = repeated(space.ranges, trees - frozen.get("trees", 0))
    fixed = {**space.fixed, "published": True, "target_units": True, "trees": trees}

    def build(values: dict[str, Any]) -> Params:
        return {**fixed, **{k: [*frozen.get(k, []), *new] for k, new in gather(values).items()}}

    return Tuning("xgboost", dimensions, _sampler(sampler, len(dimensions), rng), build)


def _sampler(name: str, dimensions: int, rng: np.random.Generator) -> Optimiser:
    return Tpe(dimensions, rng) if name == "tpe" else RandomSearch(dimensions, rng)


def _own_ranges(space: BoosterSpace) -> dict[str, Range]:
    return space.ranges or {
        "learning_rate": Range(min(0.1, 1 / space.trees), 1.3, log=True),
        "max_depth": Range(1, space.depth, integer=True),
        "colsample_bynode": Range(0.15, 1),
        "reg_lambda": Range(0.03, 100, log=True),
        "min_child_weight": Range(0.03, 50, log=True),
        "subsample": Range(0.5, 1),
    }


def _guess(space: BoosterSpace) -> Params:
    rate = min(0.6, 1.3 / space.trees**0.6)
    shape = {"learning_rate": rate, "max_depth": space.depth, "colsample_bynode": 0.7}
    return {**shape, "reg_lambda": 1, "min_child_weight": 1, "subsample": 1}


def _from(
    family: str,
    dimensions: Space,
    start: Params,
    fixed: Params,
    rng: np.random.Generator,
    limit: Cost,
) -> Tuning:
    """CMA-ES from `start`, dropping trials that fall behind."""
    values = {k: start.get(k.partition("/")[0], d.value(0.5)) for k, d in dimensions.items()}
    optimiser = Cma(point_of(dimensions, {**values, **start}), 0.2, rng)
    return Tuning(family, dimensions, optimiser, lambda v: {**fixed, **gather(v)}, True, limit)


def own_traditional(
    space: BoosterSpace, problem: Problem, rng: np.random.Generator, limit: Cost
) -> Tuning:
    fixed = {**space.fixed, "target_units": "gamma" in space.ranges or "reg_alpha" in space.ranges}
    return _from("xgboost", {**_own_ranges(space)}, _guess(space), fixed, rng, limit)


def own_flexible(
    space: BoosterSpace,
    problem: Problem,
    rng: np.random.Generator,
    limit: Cost,
    traditional: Params,
    taught: bool,
) -> Tuning:
    """Ramps from the first tree to the last, with the levers of a polished booster."""
    ranges = _own_ranges(space)
    ramped = {name: ranges[name] for name in ranges if name in _RAMPED or space.ranges}
    dimensions: Space = {name: ranges[name] for name in ranges if name not in ramped}
    dimensions.update(repeated(ramped, min(2, space.trees)))
    dimensions["refit"] = Range(0.03, 300, log=True)
    dimensions["regrow"] = Range(0, 2, integer=True)
    start = {**_guess(space), **traditional, "refit": 3, "regrow": 1}
    if taught:
        dimensions["teaching"] = Range(0.3, 1)
        start.update(_guess(space), teaching=0.9, refit=0.3, reg_lambda=0.3, min_child_weight=0.3)
    if problem.metric.name == "mae":
        dimensions["huber"] = Range(0.02, 2, log=True)
    fixed = {**space.fixed, "target_units": "gamma" in space.ranges or "reg_alpha" in space.ranges}
    return _from("polished", dimensions, start, fixed, rng, limit)
