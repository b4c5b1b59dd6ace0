"""A candidate before its final fits: the trials that compete for it, and the weights they get."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.blend import Blend
from ..search.trial import Trial
from .estimate import Estimate, estimate
from .pool import Pool, Rule, best_trial


@dataclass(frozen=True)
class CandidateSpec:
    """A row of the leaderboard: which trials compete for it, and how a model is made of them."""

    name: str
    admits: Callable[[Trial], bool]
    rule: Rule = best_trial


def of_stage(*stages: str) -> Callable[[Trial], bool]:
    return lambda trial: trial.stage in stages


@dataclass(frozen=True, eq=False)
class Choice:
    spec: CandidateSpec
    pool: Pool

    @property
    def blend(self) -> Blend:
        """With a weight for every trial of the pool."""
        return self.pool.choose(self.spec.rule)

    @cached_property
    def members(self) -> list[int]:
        """The positions of the trials that have weight, the heaviest first."""
        weights = self.blend.weights
        return sorted(np.flatnonzero(weights).tolist(), key=lambda member: -weights[member])

    @property
    def trials(self) -> list[Trial]:
        return [self.pool.trials[member] for member in self.members]

    @property
    def weights(self) -> tuple[float, ...]:
        return tuple(self.blend.weights[member] for member in self.members)

    @property
    def outputs(self) -> np.ndarray:
        return self.blend.apply(self.pool.outputs)

    @cached_property
    def estimate(self) -> Estimate:
        return estimate(self.pool, self.spec.rule)
