"""Final fits: the chosen trials, fitted once more on every row."""

from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial

from ..search import costs
from ..search.budget import FinalNeed
from ..search.jobs import Final, fit_finally
from ..search.loop import Search
from ..search.trial import Grant, Trial
from ..search.workers import JobError, WorkerDiedError


class Finals:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._futures: dict[int, Future] = {}
        self._grants: dict[int, Grant] = {}
        self._retried: set[int] = set()
        self.errors: dict[int, str] = {}  # By trial.

    def start(self, trials: Iterable[Trial]) -> None:
        """Queue those that are not queued yet."""
        search = self._search
        new = {trial.number: trial for trial in trials if trial.number not in self._futures}
        needs = {
            number: FinalNeed(costs.refit_seconds(search.problem, trial), self._may_grow(trial))
            for number, trial in new.items()
        }
        for number, grant in search.budget.grant_finals(needs).items():
            self._grants[number] = grant
            self._futures[number] = self._submit(new[number])

    def result(self, trial: Trial) -> Final | None:
        """None if the fit failed. One whose worker died is tried once more."""
        try:
            return self._futures[trial.number].result()
        except JobError as error:
            if isinstance(error, WorkerDiedError) and trial.number not in self._retried:
                self._retried.add(trial.number)
                self._futures[trial.number] = self._submit(trial)
                return self.result(trial)
            cause = str(error).partition("\n")[0]
            self.errors[trial.number] = (
                f"trial {trial.number} ({trial.family}) on all rows: {cause}"
            )
            return None

    def _submit(self, trial: Trial) -> Future:
        family = self._search.families[trial.family]
        grant = self._grants[trial.number]
        job = partial(
            fit_finally,
            family=family,
            params=trial.final_params,
            rounds=self._rounds(trial),
            grant=grant,
        )
        return self._search.workers.submit(job, grant.timeout, family.uses_gpu)

    def _may_grow(self, trial: Trial) -> bool:
        """Whether it was still gaining on the folds, so that time should decide its rounds."""
        return trial.scores.unfinished and not trial.footprint

    def _rounds(self, trial: Trial) -> int:
        if trial.footprint:  # A limit was checked at the folds' number of rounds.
            return trial.scores.rounds
        rounds = self._search.problem.final_rounds(trial.scores.rounds)
        return 2 * rounds if self._may_grow(trial) else rounds
