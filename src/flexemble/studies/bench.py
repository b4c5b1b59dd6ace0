"""What the studies share: published searches on chosen rows, and scores on held-out ones."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..ensemble.learners import built_in_learners
from ..errors import UserError
from ..fitting.validation import table_rows
from ..problem.folds import find_clusters, shuffled_folds
from ..problem.metrics import find_metric
from ..problem.problem import Fold, Problem
from ..search.loop import Search
from ..search.strategies import Listed
from ..search.trial import Recipe, Strategy, Trial
from ..search.workers import Workers
from ..tables import TrainingTable


@dataclass(frozen=True)
class Findings:
    tables: dict[str, pd.DataFrame]
    figures: dict[str, Any] = field(default_factory=dict)  # Of matplotlib.


class Bench:
    """Splits are shuffled, as published. Copies of a row stay together unless `as_published`."""

    def __init__(
        self,
        table: TrainingTable,
        workers: Workers,
        metric: str,
        seed: int,
        as_published: bool = False,
    ) -> None:
        self.rows, self.workers, self.seed = table_rows(table), workers, seed
        self.metric = find_metric(metric, table.target)
        apart = as_published and table.groups is None
        self._clusters = (
            np.arange(len(table.y)) if apart else find_clusters(table.row_hashes, table.groups)
        )

    def hold_out(self, repeat: int = 0) -> Fold:
        """A stratified 80/20 split."""
        return shuffled_folds(self.rows.y, self._clusters, 5, self.seed + 1000 + repeat)[0]

    def cross_validation(self, repeats: int, within: np.ndarray | None = None) -> Search:
        """A search on repeats of five folds, of the whole table or of the rows `within`."""
        within = np.arange(len(self.rows)) if within is None else within
        y, clusters = self.rows.y[within], self._clusters[within]
        seeds = range(self.seed, self.seed + repeats)
        folds = [fold for seed in seeds for fold in shuffled_folds(y, clusters, 5, seed)]
        return self.search([Fold(within[fold.train], within[fold.valid]) for fold in folds])

    def search(self, folds: Sequence[Fold]) -> Search:
        """Workers hold one problem at a time, so this ends the use of any earlier search."""
        problem = Problem(self.rows, tuple(folds), self._clusters, self.metric, self.seed)
        self.workers.share(problem)
        return Search(problem, self.workers, built_in_learners())

    def rescore(self, split: Fold, recipes: Sequence[Recipe]) -> list[Trial]:
        """Each recipe fitted on the split's training rows, with its outputs for the others."""
        distinct = {recipe.key: replace(recipe, point=()) for recipe in recipes}
        trials = run(self.search([split]), "held-out", Listed(distinct.values()), len(distinct))
        by_key = {trial.recipe.key: trial for trial in trials}
        return [by_key[recipe.key] for recipe in recipes]

    def score(self, loss: float) -> float:
        return self.metric.score(loss, self.rows.target.scale)


def run(search: Search, stage: str, strategy: Strategy, count: int) -> list[Trial]:
    """The stage's complete trials, in order. A study that is cut short has no result."""
    print(f"Running {count} trial(s): {stage}", file=sys.stderr)
    search.run(stage, strategy, count)
    if search.interrupted:
        raise KeyboardInterrupt
    trials = [trial for trial in search.trials if trial.stage == stage]
    if complete := [trial for trial in trials if trial.status == "complete"]:
        return complete
    raise UserError(f"No trial succeeded. The last failed with: {trials[-1].error}")


def best(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.loss)
