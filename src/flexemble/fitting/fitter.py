"""One run's search, from the first trial to the leaderboard."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from time import monotonic
from types import TracebackType
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from ..ensemble.custom import custom_families
from ..ensemble.learners import built_in_learners
from ..evaluation.fit import Cost, Params
from ..options import SearchOptions
from ..problem.metrics import find_metric
from ..problem.problem import Problem
from ..records import Outcome, TrialRecord
from ..search.journal import Journal
from ..search.loop import Search
from ..search.machine import usable_workers
from ..search.trial import Recipe, Trial
from ..search.workers import InlineWorker, ProcessWorkers, Workers
from ..tables import TrainingTable
from .blend_plans import ensemble_plan, paper_plan
from .booster_plans import booster_plan, booster_space
from .candidates import Leaderboard
from .device import require_device
from .limits import member_limit
from .plan import Budget, Entry, of_stage
from .progress import Progress
from .validation import effort, validate

ESTIMATE_SECONDS = 0.1  # For choosing candidates; estimating them overlaps the final fits.
THREADED_ROWS = 100_000  # With fewer, threads spend much of a round waiting for each other.


class Fitter:
    """Entering starts the clock and the workers, whose imports then overlap reading the table.

    `standalone` is for the scikit-learn estimators: no progress bar, no need to save members, and
    no worker process for a single job.
    """

    def __init__(self, options: SearchOptions, standalone: bool = False) -> None:
        self.options, self._standalone = options, standalone

    def __enter__(self) -> Self:
        self._started = monotonic()
        self._workers = start_workers(self.options, inline=self._standalone)
        # The workers have the cores, so idle BLAS threads here would only spin against them.
        self._threads = threadpool_limits(1, "blas")
        return self

    def __exit__(self, kind: type | None, error: object, traceback: TracebackType | None) -> None:
        self._workers.close()
        self._threads.restore_original_limits()

    @property
    def elapsed(self) -> float:
        return monotonic() - self._started

    def check(self, table: TrainingTable) -> None:
        """Refuse whatever can be refused before the first trial."""
        options = self.options
        find_metric(options.metric, table.target)
        self._custom = custom_families(options.members, table.target.task, not self._standalone)
        self._workers.keep(options.jobs or usable_workers(table.features.nbytes))
        self._effort = effort(options, self._workers.count)
        self._validation = validate(table, options, self._effort)
        booster_space(options, self._validation.problem.rows)
        if options.device != "cpu":
            problem = self._validation.problem
            self._workers.share(replace(problem, rows=problem.rows.sample(100), folds=()))
            require_device(self._workers, options.device)
        self._checked = table

    def fit(
        self,
        table: TrainingTable,
        journal: Path | None = None,
        on_trial: Callable[[TrialRecord], None] | None = None,
        reserve: float = 0.0,
        schedule: Params | None = None,
    ) -> Outcome:
        """Search, leaving `reserve` seconds of the budget unspent; or fit only `schedule`."""
        if getattr(self, "_checked", None) is not table:
            self.check(table)
        options, kept = self.options, Journal(journal) if journal else None
        # A run that is resumed with more time or cores must keep the folds that it began with.
        if kept and (first := kept.remember("effort", self._effort)) != self._effort:
            self._effort, self._validation = first, validate(table, options, first)
        problem = self._validation.problem
        limit = Cost(options.max_size or np.inf, options.max_latency_ms or np.inf)
        earlier = kept.read() if kept else []
        # A resumed run's clock goes on from its last trial.
        started = min([self._started, *(monotonic() - trial.finished_at for trial in earlier)])
        end = started + (options.seconds or np.inf) - reserve
        with Progress(problem, options, started, not self._standalone) as progress:

            def report(trial: Trial) -> None:
                progress.add(trial)
                if on_trial:
                    on_trial(record(problem, trial))

            self._workers.share(problem)
            search = Search(
                problem,
                self._workers,
                learners={**built_in_learners(options.device), **self._custom[0]},
                limit=member_limit(limit, table.schema, table.target),
                trial_timeout=options.trial_timeout,
                journal=kept,
                on_trial=report,
                started=started,
                trials=earlier,
                final_cores=self._final_cores(len(problem.rows)),
            )
            budget = Budget(search, options.trials, lambda: end - ESTIMATE_SECONDS)
            entries = self._search(budget, schedule)
            progress.finishing()
            wanted = None if options.method == "auto" else options.method
            candidates = Leaderboard(search, table.schema, limit, end).build(entries, wanted)
        return Outcome(
            candidates=tuple(candidates),
            trials=tuple(record(problem, t) for t in sorted(search.trials, key=lambda t: t.number)),
            metric=problem.metric,
            baseline_score=problem.score(problem.baseline_loss),
            scored_rows=problem.scored_positions,
            validation=self._validation.description,
            interrupted=search.interrupted,
        )

    def _final_cores(self, rows: int) -> int:
        """Threads change the rounding, so counted trials, which must repeat, have none."""
        threaded = rows >= THREADED_ROWS and self.options.seconds and not self.options.scheduler
        return self._workers.count if threaded else 1

    def _search(self, budget: Budget, schedule: Params | None) -> list[Entry]:
        options = self.options
        if schedule:
            budget.spend_on("given", Recipe("xgboost", schedule))
            return [Entry("flexible", of_stage("given"))]
        if options.wants_booster:
            return booster_plan(budget, options, self._effort)
        if options.method.startswith("cowe"):
            return paper_plan(budget, options)
        return ensemble_plan(budget, options, self._validation.haste, self._custom[1])


def start_workers(options: SearchOptions, inline: bool = False) -> Workers:
    if options.scheduler:
        from ..search.cluster import DaskWorkers

        return DaskWorkers(options.scheduler)
    count = options.jobs or usable_workers()
    if inline and count == 1:
        return InlineWorker()
    modules = ["flexemble.search.trial", "flexemble.boosting.polished"]
    if options.wants_booster:
        # XGBoost and LightGBM take a second longer to import if they can find these two.
        return ProcessWorkers(count, ["!sklearn", "!pandas", *modules, "lightgbm"])
    return ProcessWorkers(count, [*modules, "flexemble.ensemble.members.forest"])


def record(problem: Problem, trial: Trial) -> TrialRecord:
    return TrialRecord(
        number=trial.number,
        stage=trial.stage,
        family=trial.recipe.family,
        params=trial.recipe.params,
        status=trial.status,
        score=problem.score(trial.loss) if trial.status == "complete" else None,
        fold_scores=tuple(map(problem.score, trial.scores.fold_losses)),
        seconds=trial.seconds,
        finished_at=trial.finished_at,
        error=trial.error,
    )
