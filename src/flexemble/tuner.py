"""From a table to ranked candidates, with no tracking. `train` and the estimators both use it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self
from zlib import crc32

import numpy as np
from threadpoolctl import threadpool_limits

from .errors import UserError
from .learners.export import Footprint
from .learners.families import built_in_families
from .learners.family import Workload
from .learners.fit import Params
from .methods.booster import flexible_booster, given_schedule
from .methods.booster_space import booster_space
from .methods.default import ensemble_and_comparisons, ensemble_only
from .methods.families import find_families
from .methods.method import Method
from .methods.paper import paper_method
from .methods.refit import Design, refit
from .methods.thesis import thesis_method
from .options import SearchOptions
from .options.search import PAPER_METHODS, THESIS_METHODS
from .problem.loading import metric_for
from .problem.metrics import Metric
from .problem.objective import constrained_columns, feature_directions, table_rows
from .problem.problem import Problem
from .problem.seasonal import best_guess
from .problem.splitters import splitter_folds
from .problem.validation import Validation, validate
from .search.budget import Budget, refit_sizing
from .search.capabilities import require_device, unusable_families
from .search.clock import Stopwatch
from .search.costs import Shape
from .search.history import History
from .search.journal import FORMAT_VERSION, Journal
from .search.loop import Search
from .search.machine import start_workers, usable_workers
from .search.progress import Progress
from .search.time_probe import settle_time
from .search.trial import Trial
from .selection.decisions import decide, unpredicted_class_notes
from .selection.leaderboard import Leaderboard
from .selection.limits import empty_model, member_limit
from .selection.monitored import with_comparable_record
from .selection.records import Candidate, Outcome, TrialRecord
from .selection.thresholds import check_rule
from .selection.winner import rank
from .tables import TrainingTable
from .tables.time_order import with_time


class Tuner:
    """Entering starts the clock and the workers, whose imports then overlap reading the table.

    `standalone` is for the scikit-learn estimators: no progress bar, no need to save members, and
    no worker process for a single job. A `design` is fitted without a search.
    """

    def __init__(
        self, options: SearchOptions, standalone: bool = False, design: Design | None = None
    ) -> None:
        self.options = options
        self._design = design
        self._standalone = standalone
        self._checked: TrainingTable | None = None

    def __enter__(self) -> Self:
        self._stopwatch = Stopwatch()
        self._workers = start_workers(self.options, inline=self._standalone)
        # The workers have the cores, so idle BLAS threads here would only spin against them.
        self._threads = threadpool_limits(1, "blas")
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()
        self._threads.restore_original_limits()

    @property
    def elapsed(self) -> float:
        return self._stopwatch.elapsed

    def settle_time(self, table: TrainingTable) -> TrainingTable:
        """Where the role of the table's dates is unclear, find it out from the rows."""
        if self._design and self._design.needs_time and table.time is None:
            if table.undecided_time is None:
                raise UserError("The model follows changes in time, so its refit needs --time.")
            return with_time(table, table.undecided_time)
        return settle_time(table, self.metric_for(table), self._workers)

    def metric_for(self, table: TrainingTable) -> Metric:
        return metric_for(table, self.options.metric, self.options.quantiles)

    def check(self, table: TrainingTable) -> None:
        """Refuse whatever can be refused before the first trial."""
        options = self.options
        self._metric = self.metric_for(table)
        self._monotone = constrained_columns(table, options.monotone)
        check_rule(options.decision_rule, self._metric)
        self._workers.keep(options.jobs or usable_workers(table.encoded_bytes))
        self._budget = Budget(
            seconds=options.seconds,
            trials=options.trials,
            workers=self._workers.count,
            rows=len(table.y),
            shares_cores=not options.scheduler,
            trial_timeout=options.trial_timeout,
            stopwatch=self._stopwatch,
        )
        self._validation, self._workload = self._plan(table, self._budget)
        self._families = find_families(options, self._workload.rows, not self._standalone)
        booster_space(options, self._workload.rows)
        if options.device != "cpu":
            require_device(self._workers, options.device)
        self._checked = table

    def fit(
        self,
        table: TrainingTable,
        journal: Path | None = None,
        on_trial: Callable[[TrialRecord], None] = lambda record: None,
        reserve: float = 0.0,
        schedule: Params | None = None,
    ) -> Outcome:
        """Search, leaving `reserve` seconds of the budget unspent; or fit only `schedule`."""
        if self._checked is not table:
            self.check(table)
        options = self.options
        budget = replace(self._budget, closing_seconds=reserve)
        validation = self._validation
        workload = self._workload
        log = Journal(journal) if journal else None
        earlier = log.read() if log else []
        if log:
            budget = _resumed(budget, log, earlier)
        if log and earlier:
            validation, workload = self._plan(table, budget, log.first_format)
        elif budget.effort != self._budget.effort:
            validation, workload = self._plan(table, budget)
        problem = validation.problem
        if log and options.splitter:
            _check_same_folds(log, problem)
        limit = Footprint(options.max_size or np.inf, options.max_latency_ms or np.inf)
        empty = empty_model(table, problem.rows, self._monotone)
        offered = [each for name, each in built_in_families().items() if name in self._families]
        unusable = unusable_families(self._workers, offered)
        families = {name: each for name, each in self._families.items() if name not in unusable}

        with Progress(
            problem, budget, show=not self._standalone, searches=not self._design
        ) as progress:

            def report(trial: Trial) -> None:
                progress.add(trial)
                on_trial(TrialRecord.of(trial, problem))

            search = Search(
                problem=problem,
                workers=self._workers,
                families=families,
                budget=budget,
                limit=member_limit(limit, empty),
                history=History(earlier, log, report),
            )
            searched = _method(options, schedule, self._design)(search, options, workload)
            progress.finishing()
            leaderboard = Leaderboard(searched.search, empty, limit)
            candidates = leaderboard.build(searched.specs)

        is_asked_for = candidates[0].name == options.method
        ranking = rank(candidates, problem, limit, is_asked_for)
        candidates = list(ranking.candidates)
        if table.weights is not None or problem.metric.function:
            y = table.y[problem.scored_positions]
            candidates = [with_comparable_record(each, self._metric, y) for each in candidates]
        candidates = [decide(each, problem, options.decision_rule) for each in candidates]
        guess = best_guess(problem)
        baseline = problem.score(guess.loss)
        trials = sorted(search.history.trials(), key=lambda trial: trial.number)
        notes = [f"Went on without {name}. {why}" for name, why in unusable.items()]
        notes += [*validation.notes, *leaderboard.notes]
        notes += unpredicted_class_notes(candidates[0], problem)
        if budget.was_too_short(trials) and not (schedule or searched.search.interrupted):
            notes.append(
                "The time budget was too short for this table on this machine: few trials could "
                "finish. A longer one should give a better model."
            )
        if not _beats_guessing(ranking.candidates[0], baseline, problem.metric):
            rival = guess.description if guess.is_seasonal else "a guess that ignores every column"
            notes.append(f"No candidate is clearly better than {rival}.")
        return Outcome(
            candidates=tuple(candidates),
            trials=tuple(TrialRecord.of(trial, problem) for trial in trials),
            metric=self._metric,
            baseline=guess.description,
            baseline_score=baseline,
            scored_rows=problem.scored_positions,
            validation=validation.description,
            interrupted=searched.search.interrupted,
            winning_rule=ranking.rule,
            notes=tuple(notes),
            complete_trials=None if self._design else len(search.history.complete()),
        )

    def _plan(
        self, table: TrainingTable, budget: Budget, journal_format: int = FORMAT_VERSION
    ) -> tuple[Validation, Workload]:
        options = self.options
        metric = self._metric
        shape = Shape.of(table_rows(table, metric))
        folds = (
            len(splitter_folds(options.splitter, table)) if options.splitter else options.fold_count
        )
        if self._design:
            sizing = refit_sizing(shape, folds, in_time_order=table.time is not None)
        else:
            sizing = budget.size(shape, folds, options.wants_booster, journal_format)
        validation = validate(
            table,
            metric,
            sizing.folds,
            options.seed,
            journal_format,
            feature_directions(table, self._monotone),
            options.splitter,
        )
        if sizing.training_rows:
            validation = validation.sampled(sizing.training_rows)
        return validation, Workload(validation.problem.rows, sizing.rate_multiplier)


def _method(options: SearchOptions, schedule: Params | None, design: Design | None) -> Method:
    if design:
        return partial(refit, design)
    if schedule:
        return partial(given_schedule, schedule)
    if options.method in THESIS_METHODS:
        return thesis_method
    if options.wants_booster:
        return flexible_booster
    if options.method in PAPER_METHODS:
        return paper_method
    return ensemble_only if options.method == "ensemble" else ensemble_and_comparisons


def _check_same_folds(journal: Journal, problem: Problem) -> None:
    digest = crc32(problem.scored_positions.tobytes())
    if journal.remember("folds", digest) != digest:
        raise UserError("The splitter's folds are not those of the run. Give it a random_state.")


def _beats_guessing(winner: Candidate, baseline_score: float, metric: Metric) -> bool:
    return metric.as_loss(baseline_score) - metric.as_loss(winner.score) > winner.standard_error


def _resumed(budget: Budget, journal: Journal, earlier: list[Trial]) -> Budget:
    """A resumed run keeps its first size, and its clock goes on from its last trial."""
    elapsed = max([budget.elapsed, *(trial.finished_at for trial in earlier)])
    return replace(
        budget,
        stopwatch=Stopwatch(elapsed),
        effort_of_first_attempt=journal.remember("effort", budget.effort),
    )
