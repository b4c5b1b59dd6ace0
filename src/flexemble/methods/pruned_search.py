"""The booster search's trials of pruned trees: how large they may be, and where to start."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ..learners.export import Footprint
from ..learners.fit import Params
from ..learners.space import Range, Space
from ..problem.problem import Problem
from ..search import costs
from ..search.history import History
from .booster_space import BoosterSpace

FAMILY = "flexible"
# Fitting all splits together takes time with the cube of their number.
MOST_SPLITS = 4000
FEWEST_SPLITS = 10
MOST_ROWS = 60_000  # More no longer change which of so few splits are best.
SPLIT_BYTES = 30
GRAPH_BYTES = 1500
# The best penalty on 100 splits is about so many times the ratio of noise to signal, and it rises
# with this power of their number. Both are from eight public tables.
PENALTY_FOR_VALUES = 40.0
PENALTY_FOR_CLASSES = 6.0
PENALTY_POWER = 1.3
TAUGHT_PENALTY_SHARE = 0.3  # A teacher's targets have less noise.
USUAL_TEACHER_WEIGHT = 0.6


@dataclass(frozen=True)
class PrunedTrials:
    """`noise_ratio` is of the loss that a model leaves to that which it explains."""

    space: BoosterSpace
    problem: Problem
    noise_ratio: float
    splits: int
    passes: int
    final_passes: int  # The folds only have to choose the settings, which fewer passes can do.

    def dimensions(self, without: Collection[str] = ()) -> Space:
        """`caution` multiplies the usual penalty."""
        dimensions: Space = {
            "splits": Range(min(FEWEST_SPLITS, self.splits), self.splits, log=True, integer=True),
            "caution": Range(0.02, 50, log=True),
        }
        if self._is_taught and "teacher" not in without:
            dimensions["teacher_weight"] = Range(0, 1)
        if self.problem.rows.loss.has_kink:
            dimensions["huber"] = Range(0.1, 10, log=True)
        return dimensions

    def build(self, values: Params) -> Params:
        params = {
            "trees": min(self.space.trees, self.splits),
            "max_depth": self.space.depth,
            "passes": self.passes,
            "final_passes": self.final_passes,
            **self.space.screening,
            **values,
        }
        usual = PENALTY_FOR_CLASSES if self.problem.rows.classes else PENALTY_FOR_VALUES
        if values.get("teacher_weight"):
            usual *= TAUGHT_PENALTY_SHARE
        by_size = (values["splits"] / 100) ** PENALTY_POWER
        params["reg_lambda"] = params.pop("caution") * usual * self.noise_ratio * by_size
        if len(self.problem.rows) > MOST_ROWS:
            params["rows"] = MOST_ROWS
        return params

    def guess(self, splits: int, caution: float = 1.0, is_taught: bool = True) -> Params:
        teacher_weight = USUAL_TEACHER_WEIGHT if is_taught else 0.0
        return {
            "splits": splits,
            "caution": caution,
            "teacher_weight": teacher_weight,
            "huber": 0.8,
        }

    def guesses(self) -> list[Params]:
        return [
            self.guess(self.splits),
            self.guess(self.splits, caution=0.3, is_taught=False),
            self.guess(self.splits, caution=3, is_taught=False),
            self.guess(self.splits // 3),
            self.guess(self.splits, caution=0.2),
        ]

    @property
    def _is_taught(self) -> bool:
        return self.problem.rows.distillation_set is not None


def most_splits(space: BoosterSpace, problem: Problem, limit: Footprint) -> int:
    """What the user's limits allow."""
    in_full_trees = space.trees * problem.rows.loss.margin_count * (2**space.depth - 1)
    within_size = (limit.size - GRAPH_BYTES) / SPLIT_BYTES
    return int(max(min(space.splits or np.inf, in_full_trees, within_size, MOST_SPLITS), 1))


def affordable(problem: Problem, sizes: Sequence[int], passes: int, seconds: float) -> int:
    """The largest of these sizes whose trial takes at most so long, or else the smallest."""
    fitting = [size for size in sizes if trial_seconds(problem, size, passes) <= seconds]
    return max(fitting, default=min(sizes))


def trial_seconds(problem: Problem, splits: int, passes: int) -> float:
    made_up = problem.rows.distillation_set
    extra_rows = 0 if made_up is None else len(made_up.outputs)
    shape = costs.Shape.of(problem.rows)
    return sum(
        costs.pruning_seconds(shape, min(len(fold.train), MOST_ROWS) + extra_rows, splits, passes)
        for fold in problem.folds
    )


def noise_ratio(problem: Problem, history: History, *stages: str) -> float:
    """By the best of these stages' trials. Without any, noise and signal are taken to be equal."""
    scored = problem.scored
    metric = problem.smooth_metric
    outputs = [trial.scores.outputs for trial in history.complete(*stages)]
    losses = [metric.loss(scored.y, each, scored.weights) for each in outputs if each is not None]
    guessing = metric.loss(scored.y, np.tile(scored.prior, (len(scored), 1)), scored.weights)
    if not losses or guessing <= 0:
        return 1.0
    left = min(losses) / guessing
    if metric.name == "rmse" or scored.loss.has_kink:
        left **= 2
    return float(np.clip(left / max(1 - left, 1e-9), 1e-3, 10))
