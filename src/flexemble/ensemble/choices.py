"""The ways to make a model from scored trials.

Each is a function of a weighting of the rows, so that the estimate can repeat it on resamples.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import prod
from operator import index
from typing import SupportsIndex

import numpy as np
from scipy.optimize import nnls

from ..evaluation.fit import Cost
from ..problem.problem import Problem
from ..runtime.blend import Blend
from ..search.trial import Trial
from .paper import CONFIGURATIONS
from .weights import Blendable, best_sharpness, solve_simplex, weight_penalty

LISTED_COMBINATIONS = 625  # The paper's five configurations of four learners.
MOST_MEMBERS = 10
NEGLIGIBLE_WEIGHT = 0.03


class Pool:
    """Complete trials, and the weightings under which choices are made from them."""

    def __init__(
        self, problem: Problem, trials: Sequence[Trial], weightings: np.ndarray, limit: Cost
    ) -> None:
        self.problem, self.trials, self.weightings, self.limit = problem, trials, weightings, limit
        self.outputs = [t.scores.outputs for t in trials if t.scores.outputs is not None]
        self.everyone = np.arange(len(trials))
        self._ensembles: dict[int, Blend] = {}
        self._shortlists: dict[int, Pool] = {}

    @cached_property
    def _losses(self) -> np.ndarray:
        """(weightings, trials). A trial over the limits is chosen only if all are."""
        y, metric = self.problem.scored.y, self.problem.metric
        losses = np.column_stack([metric.losses(y, o, self.weightings) for o in self.outputs])
        return losses + 1e6 * np.array([self.excess([member]) for member in self.everyone])

    @cached_property
    def _blendable(self) -> Blendable:
        return Blendable(self.problem.scored.y, self.outputs, self.problem.smooth_metric.name)

    @cached_property
    def _penalty(self) -> np.ndarray:
        return weight_penalty([t.recipe.family for t in self.trials], len(self.problem.scored))

    @cached_property
    def _families(self) -> list[np.ndarray]:
        names = np.array([trial.recipe.family for trial in self.trials])
        kinds = [name for name in dict.fromkeys(names) if name != "prior"] or ["prior"]
        return [np.flatnonzero(names == name) for name in kinds]

    def excess(self, members: Iterable[SupportsIndex]) -> float:
        """How far these members are over the limits together, as a share of them."""
        costs = [cost for member in members if (cost := self.trials[index(member)].cost)]
        size, latency = sum(c.size for c in costs), sum(c.latency_ms for c in costs)
        return max(size / self.limit.size, latency / self.limit.latency_ms, 1) - 1

    def single(self, draw: int) -> Blend:
        """The best trial alone."""
        return self._blend(draw, [self._losses[draw].argmin()], np.ones(1))

    def average(self, draw: int) -> Blend:
        members = self.tuned_alone(draw)
        return self._blend(draw, members, np.full(len(members), 1 / len(members)))

    def stacked(self, draw: int) -> Blend:
        """Linear regression on the members' outputs; non-negative if they are probabilities."""
        members, scored = self.tuned_alone(draw), self.problem.scored
        roots = np.sqrt(self.weightings[draw])[:, None]
        columns = [(self.outputs[member] * roots).ravel() for member in members]
        wanted = (scored.ideal * roots).ravel()
        if scored.classes:
            return self._blend(draw, members, nnls(np.column_stack(columns), wanted)[0] + 1e-12)
        solution = np.linalg.lstsq(np.column_stack([*columns, roots]), wanted)[0]
        return replace(self._blend(draw, members, solution[:-1]), intercept=float(solution[-1]))

    def cowe(self, draw: int) -> Blend:
        """Each family's best trial, with the best convex weights."""
        members = self.tuned_alone(draw)
        return self._blend(draw, members, self._solve(draw, members))

    def cowe_ith(self, draw: int) -> Blend:
        """The combination of one trial per family whose best convex weights do best."""
        members = self.tuned_together(draw)
        return self._blend(draw, members, self._solve(draw, members))

    def tuned_together(self, draw: int) -> np.ndarray:
        best = self.tuned_alone(draw)
        start = np.bincount(best, self._solve(draw, best), len(self.trials))
        gram = self._blendable.quadratic(self.weightings[draw], start)

        def loss(members: Sequence[int] | np.ndarray) -> float:
            part = gram[members, :][:, members]
            weights = solve_simplex(part)
            return weights @ part @ weights

        if prod(map(len, self._families)) <= LISTED_COMBINATIONS and len(self._families) <= 4:
            return min(map(np.array, product(*self._families)), key=loss)
        for _ in range(2):  # Too many to list: change one family's trial at a time.
            for place, family in enumerate(self._families):
                swaps = np.tile(best, (len(family), 1))
                swaps[:, place] = family
                best = min(swaps, key=loss)
        return best

    def ensemble(self, draw: int) -> Blend:
        """Regularised weights over every trial, pruned to few members and to the limits."""
        if draw not in self._ensembles:
            self._ensembles[draw] = self._pruned(draw)
        return self._ensembles[draw]

    def shortlist(self, draw: int) -> list[int]:
        """The trials from which a default run makes the paper's blends, to compare with `ensemble`.

        A family that earns no weight there is not worth a final fit. These blends' weights are not
        regularised, so as in the paper they choose among a few trials of each family.
        """
        names = np.array([trial.recipe.family for trial in self.trials])
        families = {"xgboost", "flexible", *names[np.flatnonzero(self.ensemble(draw).weights)]}
        firsts = (np.flatnonzero(names == family)[:CONFIGURATIONS] for family in families)
        return np.sort(np.concatenate(list(firsts))).tolist()

    def from_shortlist(self, draw: int, choice: "Choice") -> Blend:
        """Each resample has its own shortlist, or the score would be flattered by the table's."""
        members = self.shortlist(draw)
        if draw not in self._shortlists:
            weightings = self.weightings[[0, draw] if draw else [0]]
            trials = [self.trials[member] for member in members]
            self._shortlists[draw] = Pool(self.problem, trials, weightings, self.limit)
        blend = choice(self._shortlists[draw], min(draw, 1))
        spread = np.bincount(members, blend.weights, len(self.trials))
        return replace(blend, weights=tuple(spread.tolist()))

    def _pruned(self, draw: int) -> Blend:
        scored, row_weights = self.problem.scored, self.weightings[draw]
        members = np.array([member for member in self.everyone if not self.excess([member])])
        if not len(members):
            return self.single(draw)
        weights = self._solve(draw, members, penalised=True)
        while True:
            kept = np.flatnonzero(weights >= min(NEGLIGIBLE_WEIGHT / 4, weights.max()))
            if len(kept) == len(members):
                if self.excess(members):
                    burden = [self._share(member) for member in members]
                    kept = np.delete(kept, np.argmin(weights / burden))
                elif weights.min() < NEGLIGIBLE_WEIGHT or len(kept) > MOST_MEMBERS:
                    dropped = max(1, (len(kept) - MOST_MEMBERS) // 2)
                    kept = np.sort(np.argsort(weights)[dropped:])
                else:
                    break
            members = members[kept]
            weights = self._solve(draw, members, penalised=True)
        blend = Blend(tuple(np.bincount(members, weights, len(self.trials)).tolist()))
        if scored.classes:
            sharpness = best_sharpness(scored.y, blend.apply(self.outputs), row_weights)
            blend = replace(blend, sharpness=sharpness)
        return self._with_threshold(draw, blend)

    def _share(self, member: int) -> float:
        cost = self.trials[member].cost or Cost(0, 0)
        return 1e-9 + cost.size / self.limit.size + cost.latency_ms / self.limit.latency_ms

    def _solve(self, draw: int, members: np.ndarray, penalised: bool = False) -> np.ndarray:
        penalty = self._penalty[np.ix_(members, members)] if penalised else 0
        # A resample only has to show how much the choice overfits, which a few steps do.
        return self._blendable.solve(members, self.weightings[draw], penalty, 4 if draw else 60)

    def tuned_alone(self, draw: int) -> np.ndarray:
        return np.array([family[self._losses[draw, family].argmin()] for family in self._families])

    def _blend(self, draw: int, members: Sequence | np.ndarray, weights: np.ndarray) -> Blend:
        spread = np.bincount(members, weights, len(self.trials))
        return self._with_threshold(draw, Blend(tuple(spread.tolist())))

    def _with_threshold(self, draw: int, blend: Blend) -> Blend:
        problem = self.problem
        if not problem.metric.on_labels:
            return blend
        outputs, row_weights = blend.apply(self.outputs), self.weightings[draw]
        threshold = problem.metric.best_threshold(problem.scored.y, outputs, row_weights)
        return replace(blend, threshold=threshold)


Choice = Callable[[Pool, int], Blend]
