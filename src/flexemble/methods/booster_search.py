"""The booster search's trials of equal trees, and its sampler: CMA-ES from the best guess."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..learners.export import NO_LIMIT, Footprint
from ..learners.fit import Params
from ..learners.space import Range, Space, gather, point_of, repeated
from ..problem.rows import Rows
from ..search.samplers import Cma
from ..search.strategies import Sampling
from .booster_space import BoosterSpace

LEAF_BYTES = 30  # Roughly.
GUESSED_SIZE_SHARE = 0.85  # Of a size limit, since those are rough.
RATE_POWER = 0.6  # The best learning rate falls with about this power of the number of trees.
CMA_SPREAD = 0.13  # Of each range. The guesses are good, so the search stays near them.
RAMPED = ("learning_rate", "max_depth", "colsample_bynode", "reg_lambda")
MOST_REGROWN_TREES = 250  # The fewer the trees, the more passes each is worth.
NO_REFIT = 200  # A penalty above this stands for leaving the leaves as they were grown.
LEAST_TEACHER_WEIGHT = 0.1  # Less is not worth the time that the teacher's rows take.


@dataclass(frozen=True)
class BoosterSearches:
    space: BoosterSpace
    rows: Rows
    limit: Footprint
    rng: np.random.Generator

    def traditional(self) -> Sampling:
        guesses = [
            self._guess(penalty=1),
            self._guess(penalty=5, max_depth=3),
            self._guess(penalty=0.1, learning_rate=0.8),
        ]
        return self._from_guesses("xgboost", {**self._ranges}, guesses)

    def refined(self, traditional: Params, without: Collection[str], growths: float) -> Sampling:
        """Ramps from the first tree to the last, and the refinements that are not left out.

        A trial has time to grow its booster about `growths` times over.
        """
        dimensions = self._ramps(is_wanted="ramps" not in without)
        if self.rows.monotone:  # Moving leaves after they are grown could break the constraints.
            return self._from_guesses("xgboost", dimensions, [self._guess(penalty=1) | traditional])
        regrowths = self._affordable_passes(growths)
        if "refit" not in without:
            dimensions["refit"] = Range(0.003, 5 * NO_REFIT, log=True)
        if "regrow" not in without:
            dimensions["regrow"] = Range(0, round(1.3 * regrowths), integer=True)
        if "teacher" not in without:
            dimensions["teacher_weight"] = Range(0, 1)
        if self.rows.loss.has_kink:
            dimensions["huber"] = Range(0.1, 10, log=True)

        passes = {"regrow": regrowths}
        # The cheapest comes first, because a stage's first trial runs however long it takes.
        guesses = [{**self._guess(penalty=1, refit=5 * NO_REFIT, huber=3), **traditional}]
        if "teacher" not in without:
            guesses += [
                self._guess(penalty=0.1, teacher_weight=0.55, min_child_weight=0.5, **passes),
                self._guess(penalty=0.03, teacher_weight=0.92, min_child_weight=0.7, **passes),
                self._guess(penalty=1, teacher_weight=1, max_depth=4),
            ]
        guesses += [
            self._guess(penalty=5, **passes),
            self._guess(penalty=0.1, **passes),
            self._guess(penalty=30, max_depth=4, regrow=1),
        ]
        return self._from_guesses("refined", dimensions, guesses)

    @property
    def _ranges(self) -> dict[str, Range]:
        return self.space.ranges or {
            "learning_rate": Range(min(0.1, 1 / self.space.trees), 1.3, log=True),
            "max_depth": Range(1, self.space.depth, integer=True),
            "colsample_bynode": Range(0.15, 1),
            "reg_lambda": Range(0.01, 100, log=True),
            "min_child_weight": Range(0.01, 50, log=True),
            "subsample": Range(0.5, 1),
        }

    def _ramps(self, is_wanted: bool) -> Space:
        """The ranges, with a first and a last value for those that ramp: all that the user gave."""
        ranges = self._ranges
        ramped = {}
        if is_wanted and self.space.trees > 1:
            ramped = self.space.ranges or {name: ranges[name] for name in RAMPED}
        constant = {name: ranges[name] for name in ranges if name not in ramped}
        return {**constant, **repeated(ramped, 2)}

    def _affordable_passes(self, growths: float) -> int:
        """Of regrowing."""
        most = 2 if self.space.is_deep else max(2, MOST_REGROWN_TREES // self.space.trees)
        return round(np.clip(growths - 1, 1, most))

    def _guess(self, penalty: float, **changes: float) -> Params:
        columns = 0.85
        if self.space.is_deep:  # As in a forest, deep trees gain by differing.
            columns = float(np.clip(12 / self.rows.feature_count, 0.4, columns))
        depth = changes.get("max_depth", 2 if self.space.splits else min(self.space.depth, 20))
        trees = self.space.within_splits({"trees": self.space.trees, "max_depth": depth})["trees"]
        return {
            "learning_rate": min(0.7, 1.5 / trees**RATE_POWER),
            "max_depth": depth,
            "colsample_bynode": columns,
            "subsample": 1,
            "reg_lambda": penalty,
            "refit": penalty,
            "min_child_weight": penalty**0.5 / 2,
            "huber": 0.8,
            "teacher_weight": 0,
            **changes,
        }

    def _shrunk(self, guess: Params, depth: int) -> Params:
        """The guess at this depth, with as many trees as should fit the size limit."""
        round_bytes = self.rows.loss.margin_count * LEAF_BYTES * 2**depth
        trees = int(
            np.clip(GUESSED_SIZE_SHARE * self.limit.size / round_bytes, 1, self.space.trees)
        )
        times_fewer = guess.get("trees", self.space.trees) / trees
        rate = min(1, guess["learning_rate"] * times_fewer**RATE_POWER)
        return {**guess, "trees": trees, "max_depth": depth, "learning_rate": rate}

    def _from_guesses(self, family: str, dimensions: Space, guesses: list[Params]) -> Sampling:
        if self.limit != NO_LIMIT:  # Then depth is traded against the number of trees.
            dimensions = {**dimensions, "trees": Range(1, self.space.trees, log=True, integer=True)}
            guesses = [self._shrunk(guess, depth) for depth in (4, 2) for guess in guesses]
        return from_guesses(family, dimensions, guesses, self._build, self.limit, self.rng)

    def _build(self, values: dict[str, Any]) -> Params:
        if values.get("refit", 0) > NO_REFIT:
            del values["refit"]
        bins = 64 if self.space.is_deep else 256
        return self.space.within_splits({**self.space.fixed, "max_bin": bins, **gather(values)})


def from_guesses(
    family: str,
    dimensions: Space,
    guesses: list[Params],
    build: Callable[[dict[str, Any]], Params],
    limit: Footprint,
    rng: np.random.Generator,
    race: bool = True,
) -> Sampling:
    def tidied(values: dict[str, Any]) -> Params:
        if values.get("teacher_weight", 1) < LEAST_TEACHER_WEIGHT:
            values["teacher_weight"] = 0
        return build(values)

    points = [_point(dimensions, guess) for guess in guesses]
    distinct = {tuple(point): point for point in points}
    sampler = Cma(list(distinct.values()), CMA_SPREAD, rng)
    return Sampling(family, dimensions, sampler, tidied, race, limit)


def _point(dimensions: Space, guess: Params) -> np.ndarray:
    """Both ends of a ramp get the guess's value. What it does not name gets the lowest."""
    values = {
        name: guess.get(name.partition("/")[0], dimension.value(0))
        for name, dimension in dimensions.items()
    }
    return point_of(dimensions, values)
