"""A run's finished trials, with their out-of-fold predictions kept within bounds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from .journal import Journal
from .trial import Trial

KEPT_OUTPUT_BYTES = 256 * 2**20


class History:
    def __init__(
        self,
        earlier: Iterable[Trial] = (),
        journal: Journal | None = None,
        on_trial: Callable[[Trial], None] = lambda trial: None,
    ) -> None:
        self._trials = {trial.number: trial for trial in earlier}  # In the order they finished.
        self._journal = journal
        self._on_trial = on_trial
        self._next_number = max(self._trials, default=-1) + 1

    def take_number(self) -> int:
        self._next_number += 1
        return self._next_number - 1

    def trials(self, *stages: str) -> list[Trial]:
        """Of these stages or of all, in the order they finished."""
        return [trial for trial in self._trials.values() if not stages or trial.stage in stages]

    def complete(self, *stages: str) -> list[Trial]:
        """The trials that have predictions for every fold, in the order they were proposed."""
        kept = (trial for trial in self.trials(*stages) if trial.scores.outputs is not None)
        return sorted(kept, key=lambda trial: trial.number)

    def add(self, trial: Trial) -> None:
        self._trials[trial.number] = trial
        if self._journal:
            self._journal.append(trial)
        outputs = trial.scores.outputs
        if outputs is not None and len(self.complete()) * outputs.nbytes > KEPT_OUTPUT_BYTES:
            self._forget_outputs()
        self._on_trial(trial)

    def _forget_outputs(self) -> None:
        """Of the worst trial of the most numerous kind."""
        kinds = defaultdict(list)
        for trial in self.complete():
            kinds[trial.stage, trial.family].append(trial)
        most_numerous = max(kinds.values(), key=len)
        if len(most_numerous) > 1:
            worst = max(most_numerous, key=lambda trial: trial.loss)
            self._trials[worst.number] = replace(worst, scores=replace(worst.scores, outputs=None))
            if self._journal:
                self._journal.forget_outputs(worst)
