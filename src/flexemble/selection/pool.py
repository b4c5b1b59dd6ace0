"""The trials from which one candidate is chosen, seen under each weighting of the scored rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..learners.export import NO_LIMIT, Footprint
from ..problem.losses import weighted_quantiles
from ..problem.problem import Problem
from ..runtime.blend import Blend
from ..search.strategies import OVER_THE_LIMIT
from ..search.trial import Trial
from .weights import MOST_STEPS, WeightSolver, weight_penalty

Members = Sequence[int] | np.ndarray  # Positions among a pool's trials.
RESAMPLE_STEPS = 4  # A resample only has to show how much a choice overfits, which a few steps do.


class Pool:
    """`weightings` is (draws, scored rows). Draw 0 is the table itself; the rest resample it."""

    def __init__(
        self,
        problem: Problem,
        trials: Sequence[Trial],
        weightings: np.ndarray | None = None,
        limit: Footprint = NO_LIMIT,
    ) -> None:
        self.problem = problem
        self.trials = trials
        self.weightings = problem.scored.weights[None] if weightings is None else weightings
        self.limit = limit
        self.outputs = [t.scores.outputs for t in trials if t.scores.outputs is not None]
        self.families = np.array([trial.family for trial in trials])
        self._chosen: dict[tuple[Rule, int], Blend] = {}
        self._narrowed: dict[tuple, Pool] = {}

    def choose(self, rule: Rule, draw: int = 0) -> Blend:
        """A weight for every trial, by this rule. Several candidates may ask for the same."""
        if (rule, draw) not in self._chosen:
            self._chosen[rule, draw] = rule(self, draw)
        return self._chosen[rule, draw]

    @cached_property
    def losses(self) -> np.ndarray:
        """(draws, trials). A trial over the limits is the best only if all are."""
        metric = self.problem.metric
        y = self.problem.scored.y
        losses = [metric.tuned_losses(y, outputs, self.weightings) for outputs in self.outputs]
        excess = [self.excess([member]) for member in range(len(self.trials))]
        return np.column_stack(losses) + OVER_THE_LIMIT * np.array(excess)

    @cached_property
    def solver(self) -> WeightSolver:
        return WeightSolver(self.problem.scored.y, self.outputs, self.problem.rows.loss)

    def narrowed(self, members: Members, draw: int) -> tuple[Pool, int]:
        """A pool of these trials that works out only this draw, and the draw's number there."""
        if (key := (tuple(members), draw)) not in self._narrowed:
            weightings = self.weightings[[0, draw] if draw else [0]]
            trials = [self.trials[member] for member in members]
            self._narrowed[key] = Pool(self.problem, trials, weightings, self.limit)
        return self._narrowed[key], min(draw, 1)

    def footprint(self, members: Members) -> Footprint:
        return Footprint.total(filter(None, (self.trials[member].footprint for member in members)))

    def excess(self, members: Members) -> float:
        """How far these members are over the limits together, as a share of them."""
        return max(self.footprint(members).times(self.limit), 1) - 1

    def solve(self, draw: int, members: np.ndarray, regularised: bool = False) -> np.ndarray:
        penalty = self._penalty[np.ix_(members, members)] if regularised else 0
        steps = RESAMPLE_STEPS if draw else MOST_STEPS
        return self.solver.solve(members, self.weightings[draw], penalty, steps)

    def spread(self, members: Members, weights: Sequence[float] | np.ndarray) -> tuple[float, ...]:
        """These members' weights, and zero for every other trial."""
        return tuple(np.bincount(members, weights, len(self.trials)).tolist())

    def blend(self, draw: int, members: Members, weights: np.ndarray) -> Blend:
        return self.calibrated(draw, Blend(self.spread(members, weights)))

    def calibrated(self, draw: int, blend: Blend) -> Blend:
        """With its quantiles moved to their levels, or with the threshold that suits the metric."""
        metric = self.problem.metric
        if levels := self.problem.rows.loss.quantiles:
            outputs = replace(blend, shifts=(0,) * len(levels)).apply(self.outputs)
            errors = self.problem.scored.y[:, None] - outputs
            shifts = [
                weighted_quantiles(own, self.weightings[draw], (level,)).item()
                for own, level in zip(errors.T, levels, strict=True)
            ]
            return replace(blend, shifts=tuple(shifts))
        if not metric.has_threshold:
            return blend
        outputs = blend.apply(self.outputs)
        threshold = metric.best_threshold(self.problem.scored.y, outputs, self.weightings[draw])
        return replace(blend, threshold=threshold)

    @cached_property
    def _penalty(self) -> np.ndarray:
        return weight_penalty(self.families.tolist(), self.problem.telling_rows)


# Makes a model of a pool's trials under one draw, so that the estimate can repeat it on resamples.
Rule = Callable[[Pool, int], Blend]


def best_trial(pool: Pool, draw: int) -> Blend:
    return pool.blend(draw, [int(pool.losses[draw].argmin())], np.ones(1))
