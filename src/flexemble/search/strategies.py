"""The general strategies: a fixed list, a sampler over a space, and a contest of samplers."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..learners.export import NO_LIMIT, Footprint
from ..learners.family import Configuration
from ..learners.fit import Params
from ..learners.space import Space, values_at
from .samplers import Sampler
from .trial import Proposal, Trial

MOST_REPEATS = 30  # After this many in a row, a discrete space counts as exhausted.
TRAILERS_TURN = 6  # One trial in so many goes to the sampler that trails.
OVER_THE_LIMIT = 1e6  # A loss worse than any real one.
FAILED = 1e30  # Worse still, and finite, which samplers need.


class Listed:
    def __init__(self, configurations: Iterable[Configuration]) -> None:
        self._waiting = {configuration.key: configuration for configuration in configurations}

    def ask(self) -> Proposal | None:
        if not self._waiting:
            return None
        return Proposal(self._waiting.pop(next(iter(self._waiting))))

    def tell(self, trial: Trial) -> None:
        self._waiting.pop(trial.configuration.key, None)


class Sampling:
    """Tunes one family. `build` turns the space's values into its parameters.

    With `race`, a trial is dropped once its first folds trail the best trial's.
    """

    def __init__(
        self,
        family: str,
        space: Space,
        sampler: Sampler,
        build: Callable[[dict[str, Any]], Params] = dict,
        race: bool = False,
        limit: Footprint = NO_LIMIT,
    ) -> None:
        self._family = family
        self._space = space
        self._sampler = sampler
        self._build = build
        self._race = race
        self._limit = limit
        self._losses: dict[str, float | None] = {}  # By configuration; None while it runs.
        self.best: Trial | None = None

    def ask(self) -> Proposal | None:
        # After a resume, a random sampler first draws again everything that it drew before.
        for _ in range(MOST_REPEATS + len(self._losses)):
            point = self._sampler.ask()
            configuration = Configuration(self._family, self._build(values_at(self._space, point)))
            if configuration.key not in self._losses:
                self._losses[configuration.key] = None
                return Proposal(configuration, tuple(point.tolist()), self._rival)
            if (known := self._losses[configuration.key]) is not None:
                self._sampler.tell(point, known)
        return None

    def tell(self, trial: Trial) -> None:
        if trial.family != self._family:
            return
        loss = self._penalised(trial)
        self._losses[trial.configuration.key] = loss
        if len(trial.point) == len(self._space):  # An earlier release's space may have differed.
            self._sampler.tell(np.array(trial.point), loss)
        if trial.status == "complete" and (not self.best or loss < self._penalised(self.best)):
            self.best = trial

    @property
    def least_loss(self) -> float:
        return self._penalised(self.best) if self.best else np.inf

    @property
    def _rival(self) -> tuple[float, ...]:
        if self._race and self.best and not self._is_over_the_limit(self.best):
            return self.best.scores.fold_losses
        return ()

    def _is_over_the_limit(self, trial: Trial) -> bool:
        return trial.footprint is not None and not trial.footprint.within(self._limit)

    def _penalised(self, trial: Trial) -> float:
        if trial.footprint and self._is_over_the_limit(trial):
            return OVER_THE_LIMIT * trial.footprint.times(self._limit)
        return min(trial.loss, FAILED)


class Contest:
    """Several families' samplers take turns at first, and then the leader gets most trials."""

    def __init__(self, samplings: Iterable[Sampling], opening_trials: int) -> None:
        self._samplings = list(samplings)
        self._opening_trials = opening_trials
        self._asked = 0
        self._told = 0

    def ask(self) -> Proposal | None:
        self._asked = max(self._asked, self._told) + 1
        samplings = list(self._samplings)
        if self._asked <= self._opening_trials * len(samplings):
            turn = (self._asked - 1) % len(samplings)
            samplings = samplings[turn:] + samplings[:turn]
        else:
            is_trailers_turn = self._asked % TRAILERS_TURN == 0
            samplings.sort(key=lambda sampling: sampling.least_loss, reverse=is_trailers_turn)
        return next(filter(None, (sampling.ask() for sampling in samplings)), None)

    def tell(self, trial: Trial) -> None:
        self._told += 1
        for sampling in self._samplings:
            sampling.tell(trial)
