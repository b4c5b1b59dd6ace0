"""From a training table to the problem that is searched: its rows, and how they are validated."""

from dataclasses import dataclass, replace

import numpy as np

from ..tables import TrainingTable
from .folds import (
    Fold,
    find_clusters,
    forward_folds,
    secret_seed,
    shuffled_folds,
    time_clusters,
    without_copies,
)
from .metrics import Metric
from .problem import Problem
from .rows import Rows

LEAST_SCORED_CLUSTERS = 10  # A score from a group or two says little about other groups.
MOST_PERIODS = 5  # With more, the earliest periods have too few rows before them.
LATEST_SHARE = 0.5  # Of the rows, at most, that are scored in time order.


@dataclass(frozen=True)
class FoldCounts:
    parts: int  # The table is cut into this many.
    scored: int  # This many of them are held out in turn.
    chosen_by_user: bool = False


@dataclass(frozen=True)
class Validation:
    problem: Problem
    description: str

    def sampled(self, most_rows: int) -> "Validation":
        """With each fold trained on at most so many rows, drawn at random."""
        rng = np.random.default_rng(self.problem.seed)
        folds = tuple(
            replace(fold, train=np.sort(rng.permutation(fold.train)[:most_rows]))
            for fold in self.problem.folds
        )
        description = f"{self.description}, searching on {len(folds[0].train):,} rows"
        return Validation(replace(self.problem, folds=folds), description)


def table_rows(table: TrainingTable, metric: Metric) -> Rows:
    target = table.target
    weights = np.ones(len(table.y)) if table.weights is None else table.weights
    return Rows(
        features=table.features,
        y=table.y if target.classes else target.standardise(table.y),
        weights=weights / weights.mean(),
        levels=table.schema.feature_levels,
        target=target,
        loss=metric.training_loss,
        feature_names=table.schema.feature_names,
    )


def validate(
    table: TrainingTable, metric: Metric, counts: FoldCounts, seed: int, journal_format: int = 2
) -> Validation:
    """A run that is resumed from a journal of format 1 needs the folds that it had then."""
    rows = table_rows(table, metric)
    if table.times is None:
        fold_seed = seed if journal_format == 1 else secret_seed(seed, table.y)
        folds, clusters, description = _shuffled(table, rows, counts, fold_seed)
    else:
        folds, clusters, description = _in_time_order(table, table.times, counts)
    return Validation(Problem(rows, tuple(folds), clusters, metric, seed), description)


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


def _in_time_order(
    table: TrainingTable, times: np.ndarray, counts: FoldCounts
) -> tuple[list[Fold], np.ndarray, str]:
    periods = counts.scored if counts.chosen_by_user else min(counts.scored, MOST_PERIODS)
    share = min(LATEST_SHARE, periods / counts.parts)
    folds = forward_folds(times, table.time_gap, table.groups, periods, share)
    clusters = time_clusters(times, np.concatenate([fold.valid for fold in folds]))
    return folds, clusters, f"{len(folds)} later period(s), each predicted from earlier rows only"
