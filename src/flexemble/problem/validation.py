"""From a training table to the problem that is searched: its rows, and how they are validated."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..runtime.encoding.dates import DAY
from ..tables import TrainingTable
from ..tables.times import TimeColumn
from .folds import Fold, find_clusters, secret_seed, shuffled_folds, without_copies
from .metrics import Metric
from .objective import metric_on_rows, table_rows
from .periods import Period, forward_folds, latest_periods, periods_of_format_1, time_clusters
from .problem import Problem
from .rows import Rows
from .splitters import splitter_folds
from .timeline import YEAR, timeline_of

LEAST_SCORED_CLUSTERS = 10  # A score from a group or two says little about other groups.
FEWEST_PERIODS = 4  # With fewer, one odd period would choose the model.
MOST_PERIODS = 16
LEAST_SEASON_HORIZON = 7 * DAY  # Within less, the season of the year barely moves.
LEAST_PERIOD_ROWS = 500  # In all periods together, so short periods are many.


@dataclass(frozen=True)
class FoldCounts:
    parts: int  # The table is cut into this many.
    scored: int  # This many of them are held out in turn.
    is_exact: bool = False  # Or else periods in time order are counted by their size.


@dataclass(frozen=True)
class Validation:
    problem: Problem
    description: str
    notes: tuple[str, ...] = ()  # What the folds cannot show.

    def sampled(self, most_rows: int) -> Validation:
        """With each fold trained on at most so many rows, drawn at random."""
        rng = np.random.default_rng(self.problem.seed)
        folds = tuple(
            replace(fold, train=np.sort(rng.permutation(fold.train)[:most_rows]))
            for fold in self.problem.folds
        )
        description = f"{self.description}, searching on {len(folds[0].train):,} rows"
        return replace(self, problem=replace(self.problem, folds=folds), description=description)


def validate(
    table: TrainingTable,
    metric: Metric,
    counts: FoldCounts,
    seed: int,
    journal_format: int = 2,
    monotone: tuple[int, ...] = (),
    splitter: Any = None,
) -> Validation:
    """A run that is resumed from a journal of format 1 needs the folds that it had then."""
    rows = replace(table_rows(table, metric), monotone=monotone)
    notes: tuple[str, ...] = ()
    if time := table.time:
        timeline, times = timeline_of(table, time)
        rows = replace(rows, timeline=timeline, times=times)
    if splitter:
        folds = splitter_folds(splitter, table)
        clusters = find_clusters(table.row_hashes, table.groups)
        description = f"{len(folds)} fold(s) from {type(splitter).__name__}"
    elif time:
        folds, description, notes = _in_time_order(table, time, counts, journal_format)
        clusters = time_clusters(time.values, folds)
    else:
        fold_seed = seed if journal_format == 1 else secret_seed(seed, table.y)
        folds, clusters, description = _shuffled(table, rows, counts, fold_seed)
    if not time:
        rows = replace(rows, clusters=clusters)
    scored = np.concatenate([fold.valid for fold in folds])
    on_rows = metric_on_rows(table, metric, rows, scored)
    return Validation(Problem(rows, tuple(folds), clusters, on_rows, seed), description, notes)


def _in_time_order(
    table: TrainingTable, time: TimeColumn, counts: FoldCounts, journal_format: int
) -> tuple[list[Fold], str, tuple[str, ...]]:
    if journal_format == 1:
        count = counts.scored if counts.is_exact else min(counts.scored, 5)
        periods = periods_of_format_1(time.values, count, counts.parts)
    else:
        periods = _periods(table, time, counts)
    folds = forward_folds(time.values, periods, table.time_gap, table.groups)
    length = min(periods[-1].end, time.values.max()) - periods[-1].start
    description = (
        f"{len(folds)} later period(s) of {time.describe_length(length)}, "
        "each predicted from earlier rows only"
    )
    return folds, description, _history_notes(time, table.horizon, length)


def _shuffled(
    table: TrainingTable, rows: Rows, counts: FoldCounts, seed: int
) -> tuple[list[Fold], np.ndarray, str]:
    clusters = find_clusters(table.row_hashes, table.groups)
    cluster_count = len(np.unique(clusters))
    parts = min(counts.parts, cluster_count)
    enough_clusters = int(np.ceil(LEAST_SCORED_CLUSTERS * parts / cluster_count))
    scored = min(parts, max(counts.scored, enough_clusters))
    description = f"{parts}-fold cross-validation"
    if scored < parts:
        description += f", scoring {scored} of the folds"
    folds = shuffled_folds(rows.y, clusters, parts, seed, scored)
    if table.groups is not None:
        description += ", each group in one fold"
        folds = without_copies(folds, table.row_hashes)
    return folds, clusters, description


def _periods(table: TrainingTable, time: TimeColumn, counts: FoldCounts) -> list[Period]:
    count = counts.scored
    if not counts.is_exact:
        rows_each = max(len(table.y) * table.horizon / time.span, 1)
        count = int(
            np.clip(LEAST_PERIOD_ROWS / rows_each, max(count, FEWEST_PERIODS), MOST_PERIODS)
        )
    # Over a year where there is room, so that no one season chooses the model.
    reach = min(YEAR * DAY, time.span / 2) if time.is_dated else 0
    return latest_periods(time.values, table.horizon, count, reach)


def _history_notes(time: TimeColumn, horizon: float, period_length: float) -> tuple[str, ...]:
    history = f"The history covers only {time.describe_length(time.span)}"
    notes = []
    if time.is_dated and horizon >= LEAST_SEASON_HORIZON and time.span + time.step < 364 * DAY:
        notes.append(
            f"{history}, so the model has not seen the season ahead. If the time of year "
            "matters, expect larger errors than the score and the intervals say."
        )
    if period_length < 0.99 * horizon:
        notes.append(
            f"{history}, so the score is for predicting up to "
            f"{time.describe_length(period_length)} ahead, and not the whole horizon."
        )
    return tuple(notes)
