"""Final fits: the chosen trials, fitted once more on every row."""

from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial

from ..search import costs
from ..search.budget import FinalNeed
from ..search.jobs import Final, fit_finally
from ..search.loop import Search
from ..search.trial import Trial
from ..search.workers import JobError


class Finals:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._futures: dict[int, Future] = {}
        self.errors: dict[int, str] = {}  # By trial.

    def start(self, trials: Iterable[Trial]) -> None:
        """Queue those that are not queued yet."""
        search = self._search
        new = {trial.number: trial for trial in trials if trial.number not in self._futures}
        needs = {
            number: FinalNeed(costs.refit_seconds(search.problem, trial), self._may_grow(trial))
            for number, trial in new.items()
        }
        for number, grant in search.budget.grant_finals(needs, len(search.problem.rows)).items():
            trial = new[number]
            job = partial(
                fit_finally,
                family=search.families[trial.family],
                params=trial.final_params,
                rounds=self._rounds(trial),
                grant=grant,
            )
            self._futures[number] = search.workers.submit(job, grant.timeout)

    def result(self, trial: Trial) -> Final | None:
        """None if the fit failed."""
        try:
            return self._futures[trial.number].result()
        except JobError as error:
            self.errors[trial.number] = str(error)
            return None

    def _may_grow(self, trial: Trial) -> bool:
        """Whether it was still gaining on a sample, so that time should decide its rounds."""
        return trial.scores.unfinished and self._search.problem.sampled and not trial.footprint

    def _rounds(self, trial: Trial) -> int:
        if trial.footprint:  # A limit was checked at the folds' number of rounds.
            return trial.scores.rounds
        rounds = self._search.problem.final_rounds(trial.scores.rounds)
        return 2 * rounds if self._may_grow(trial) else rounds
