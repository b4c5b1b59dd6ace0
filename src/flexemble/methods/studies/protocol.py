"""What the studies share: published searches on chosen rows, and scores on held-out ones."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...errors import UserError
from ...learners.families.xgboost import XGBoost
from ...learners.family import Configuration
from ...problem.folds import Fold, find_clusters, shuffled_folds
from ...problem.metrics import find_metric
from ...problem.objective import table_rows
from ...problem.problem import Problem
from ...search.loop import Search
from ...search.strategies import Listed
from ...search.trial import Strategy, Trial
from ...search.workers import Workers
from ...tables import TrainingTable
from ..paper_learners import Lasso
from .learners import ExactSupportVectors, NestedForests

FOLDS = 5  # In both publications, which also hold out one part in five.
SHOWN_DIGITS = 5
_HOLD_OUT_SEEDS = 1000  # Keeps the hold-outs' seeds apart from the folds'.
_FAMILIES = {
    family.name: family for family in (XGBoost(), Lasso(), NestedForests(), ExactSupportVectors())
}


@dataclass(frozen=True)
class StudyResult:
    tables: dict[str, pd.DataFrame]
    figures: dict[str, Any] = field(default_factory=dict)  # Of matplotlib.

    def for_reading(self, title: str) -> StudyResult:
        """With rounded tables. Each figure is given the title."""
        for figure in self.figures.values():
            # Between dollar signs in a file's name, matplotlib would look for a formula.
            figure.suptitle(title, parse_math=False)
        tables = {name: table.map(_rounded) for name, table in self.tables.items()}
        return StudyResult(tables, self.figures)


def _rounded(cell: Any) -> Any:
    return float(f"{cell:.{SHOWN_DIGITS}g}") if isinstance(cell, float) else cell


class Protocol:
    """Splits are shuffled, as published. Copies of a row stay together unless `as_published`."""

    def __init__(
        self,
        table: TrainingTable,
        workers: Workers,
        metric: str,
        seed: int,
        as_published: bool = False,
    ) -> None:
        self.metric = find_metric(metric, table.target)
        self.rows = table_rows(table, self.metric)
        self.workers = workers
        self.seed = seed
        if as_published and table.groups is None:
            self._clusters = np.arange(len(table.y))
        else:
            self._clusters = find_clusters(table.row_hashes, table.groups)

    def hold_out(self, repeat: int = 0) -> Fold:
        """A stratified 80/20 split."""
        seed = self.seed + _HOLD_OUT_SEEDS + repeat
        return shuffled_folds(self.rows.y, self._clusters, FOLDS, seed)[0]

    def cross_validation(self, repeats: int, within: np.ndarray | None = None) -> Search:
        """A search on repeats of five folds, of the whole table or of the rows `within`."""
        if within is None:
            within = np.arange(len(self.rows))
        folds = [
            Fold(within[fold.train], within[fold.valid])
            for seed in range(self.seed, self.seed + repeats)
            for fold in shuffled_folds(self.rows.y[within], self._clusters[within], FOLDS, seed)
        ]
        return self.search(folds)

    def search(self, folds: Sequence[Fold]) -> Search:
        """Workers hold one problem at a time, so this ends the use of any earlier search."""
        problem = Problem(self.rows, tuple(folds), self._clusters, self.metric, self.seed)
        return Search(problem, self.workers, _FAMILIES)

    def rescore(self, split: Fold, configurations: Sequence[Configuration]) -> list[Trial]:
        """Each fitted on the split's training rows, with its outputs for the others."""
        trials = run(self.search([split]), "held-out", Listed(configurations), len(configurations))
        by_key = {trial.configuration.key: trial for trial in trials}
        return [by_key[configuration.key] for configuration in configurations]

    def score(self, loss: float) -> float:
        return self.metric.score(loss, self.rows.target.scale)


def run(search: Search, stage: str, strategy: Strategy, count: int) -> list[Trial]:
    """The stage's complete trials, in order. A study that is cut short has no result."""
    print(f"Running {count} trial(s): {stage}", file=sys.stderr)
    search.run_counted(stage, strategy, count)
    if search.interrupted:
        raise KeyboardInterrupt
    trials = search.history.trials(stage)
    if complete := [trial for trial in trials if trial.status == "complete"]:
        return complete
    raise UserError(f"No trial succeeded. The last failed with: {trials[-1].error}")


def best(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.loss)
