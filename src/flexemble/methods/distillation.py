"""Giving each fold, and the final fit, a teacher's predictions to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..problem.problem import Problem
from ..problem.rows import Rows
from ..search import costs
from ..search.loop import Search
from ..search.trial import Grant
from ..search.workers import JobError
from .booster_stages import final_fit_reserve
from .teacher import Teacher, teach

STAGE = "flexible"
DISTILLED_ROWS = 8000
MOST_ROWS = 30_000  # Past this, a small booster has all the rows that it can use.
MOST_FEATURES = 200  # Past this, the made-up rows make every trial too slow.
LEAST_TRIALS = 20  # The teachers cost more than a few trials do.


def with_teachers(search: Search, affords_trials: bool) -> Search:
    """The search with distillation sets, or as it was where they would cost more than they bring.

    `affords_trials` says whether a timed search has time for trials on the extra rows.
    """
    problem = search.problem
    grant = search.budget.grant_teachers(len(problem.folds) + 1, final_fit_reserve(search))
    earlier = search.history.trials(STAGE)
    if earlier:  # A resumed run goes on as it began, whatever the time.
        is_wanted = "teacher_weight" in earlier[0].params
        grant = Grant(timeout=search.budget.trial_timeout)
    elif search.budget.trials:
        is_wanted = _suits(problem) and search.budget.trials >= LEAST_TRIALS
    else:
        has_time = grant.seconds > costs.teacher_seconds(costs.Shape.of(problem.rows))
        is_wanted = _suits(problem) and affords_trials and has_time
    if search.interrupted or not is_wanted:
        return search
    return taught(search, grant, is_required=bool(earlier))


def taught(
    search: Search,
    grant: Grant,
    is_required: bool,
    rows: int = DISTILLED_ROWS,
    teachers: Sequence[Teacher] = (),
) -> Search:
    """Teachers are required where a trial that had one is to be fitted again."""
    problem = search.problem
    folds = [None, *range(len(problem.folds))]
    jobs = [
        partial(teach, fold=fold, count=rows, seconds=grant.seconds, teachers=teachers)
        for fold in folds
    ]
    futures = [search.workers.submit(job, grant.timeout) for job in jobs]
    try:
        for_all_rows, *by_fold = [future.result() for future in futures]
    except (JobError, KeyboardInterrupt) as stop:
        search.workers.drop(futures)
        if is_required:
            raise
        if isinstance(stop, KeyboardInterrupt):
            search.interrupt()
        return search
    taught_rows = replace(problem.rows, distillation_set=for_all_rows)
    taught_folds = tuple(
        replace(fold, distillation_set=own)
        for fold, own in zip(problem.folds, by_fold, strict=True)
    )
    return search.continued_on(replace(problem, rows=taught_rows, folds=taught_folds))


def _suits(problem: Problem) -> bool:
    return len(problem.rows) <= MOST_ROWS and can_be_taught(problem.rows)


def can_be_taught(rows: Rows) -> bool:
    return rows.feature_count <= MOST_FEATURES and not (rows.monotone or rows.loss.quantiles)
