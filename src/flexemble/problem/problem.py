"""The rows, folds and metric that every trial of a run shares."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from .folds import Fold
from .metrics import Metric, metric_of_loss
from .rows import Rows

# A model errs in much the same way throughout a period, so further rows of it add little.
TELLING_ROWS_A_PERIOD = 150


@dataclass(frozen=True, eq=False)
class Problem:
    rows: Rows
    folds: tuple[Fold, ...]
    clusters: np.ndarray  # Per row. Rows of one cluster are not independent of each other.
    metric: Metric
    seed: int

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def splits(self) -> list[tuple[Rows, Rows]]:
        """Each fold's training and validation rows."""
        return [
            (self.rows.take(fold.train, fold.distillation_set), self.rows.take(fold.valid))
            for fold in self.folds
        ]

    def forget_splits(self) -> None:
        """Free the folds' rows and all that is cached with them."""
        for split in vars(self).pop("splits", ()):
            for rows in split:
                rows.clear_cache()

    @cached_property
    def scored_positions(self) -> np.ndarray:
        """The rows that out-of-fold predictions are for, fold after fold."""
        return np.concatenate([fold.valid for fold in self.folds])

    @cached_property
    def scored(self) -> Rows:
        return self.rows.take(self.scored_positions)

    @cached_property
    def fold_slices(self) -> list[slice]:
        """Where each fold lies among the scored rows."""
        ends = np.cumsum([0] + [len(fold.valid) for fold in self.folds])
        return [slice(start, end) for start, end in pairwise(ends)]

    @property
    def telling_rows(self) -> int:
        """How many independent rows the scored ones are worth, for choosing among models."""
        if self.rows.timeline is None:
            return len(self.scored)
        return min(len(self.scored), TELLING_ROWS_A_PERIOD * len(self.folds))

    @property
    def smooth_metric(self) -> Metric:
        """Guides stopping rounds, where a stepwise metric such as accuracy would be too noisy."""
        return metric_of_loss(self.rows.loss)

    @property
    def growth(self) -> float:
        """How many times more rows the final fit has than a fold's."""
        return len(self.rows) / float(np.mean([len(fold.train) for fold in self.folds]))

    @property
    def sampled(self) -> bool:
        """Whether the folds train on far fewer rows than they could."""
        last = self.folds[-1]
        return len(self.rows) > 2 * (len(last.train) + len(last.valid))

    def final_rounds(self, rounds: int) -> int:
        """More rows bear more rounds than the folds found: about the root of their ratio."""
        return round(rounds * self.growth**0.5)

    def fold_rounds(self, final_rounds: int) -> int:
        return max(1, round(final_rounds / self.growth**0.5))

    @property
    def baseline_loss(self) -> float:
        """Of predicting each fold's prior, or the one class that suits the metric best."""
        targets = replace(self.rows, features=self.rows.features[:, :0])
        priors = np.concatenate(
            [np.tile(targets.take(fold.train).prior, (len(fold.valid), 1)) for fold in self.folds]
        )
        if self.metric.has_threshold:
            return min(self.loss(priors, threshold=0), self.loss(priors, threshold=np.inf))
        return self.loss(priors)

    def loss(self, outputs: np.ndarray, threshold: float | None = None) -> float:
        return self.metric.loss(self.scored.y, outputs, self.scored.weights, threshold)

    def best_threshold(self, outputs: np.ndarray) -> float | None:
        """For as many folds as `outputs` covers."""
        covered = slice(len(outputs))
        return self.metric.best_threshold(
            self.scored.y[covered], outputs, self.scored.weights[covered]
        )

    def fold_losses(self, outputs: np.ndarray, threshold: float | None = None) -> tuple[float, ...]:
        """For as many folds as `outputs` covers."""
        scored = self.scored
        return tuple(
            self.metric.loss(scored.y[fold], outputs[fold], scored.weights[fold], threshold)
            for fold in self.fold_slices
            if fold.stop <= len(outputs)
        )

    def in_units(self, standardised: np.ndarray) -> np.ndarray:
        """The scored rows' outputs as a model gives them: in the target's units, and as totals."""
        scored = self.scored
        if scored.classes:
            return standardised
        values = scored.target.restore(standardised)
        return values if scored.exposures is None else values * scored.exposures[:, None]

    def standardised(self, outputs: np.ndarray) -> np.ndarray:
        """The inverse of `in_units`."""
        scored = self.scored
        if scored.exposures is not None:
            outputs = outputs / scored.exposures[:, None]
        return outputs if scored.classes else scored.target.standardise(outputs)

    def score(self, loss: float) -> float:
        """The figure that users know, in the target's units."""
        return self.metric.score(loss, self.rows.target.scale)
