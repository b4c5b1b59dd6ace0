"""The rows, folds and metric that every trial of a run shares."""

import gc
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from ..runtime.encoding import Target
from .metrics import Metric, find_metric

T = TypeVar("T")
# What one set of rows may keep of the matrices derived from it, counted in cells of the original.
CACHED_CELLS = 30_000_000


@dataclass(frozen=True)
class Lesson:
    """Made-up rows, and what a teacher predicts for them."""

    features: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows as learners see them: class indices or a standardised target."""

    features: np.ndarray
    y: np.ndarray
    weights: np.ndarray  # Positive, with a mean near one.
    levels: tuple[int, ...]  # Per feature; zero for a number.
    target: Target
    lesson: Lesson | None = None
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cache": {}}  # The libraries' matrices cannot leave their process.

    @property
    def classes(self) -> int:
        return len(self.target.classes)

    @property
    def margins(self) -> int:
        """How many trees a boosting round grows."""
        return self.classes if self.classes > 2 else 1

    @property
    def sample_weight(self) -> np.ndarray | None:
        """None where all are equal, which lets libraries take their faster path."""
        return self.weights if np.ptp(self.weights) else None

    @property
    def ideal(self) -> np.ndarray:
        """The outputs of a perfect model."""
        return np.eye(self.classes)[self.y] if self.classes else self.y[:, None]

    @property
    def prior(self) -> np.ndarray:
        """The best output without features. An absent class counts as half a row."""
        if not self.classes:
            return np.average(self.y, weights=self.weights, keepdims=True)
        totals = np.bincount(self.y, self.weights, self.classes)
        totals[totals == 0] = 0.5
        return totals / totals.sum()

    def take(self, positions: np.ndarray, lesson: Lesson | None = None) -> "Rows":
        picked = {name: getattr(self, name)[positions] for name in ("features", "y", "weights")}
        return replace(self, lesson=lesson, **picked)

    def sample(self, count: int, seed: int = 0) -> "Rows":
        if count >= len(self):
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), count, False)))

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """Something derived from these rows, kept for later trials; the stalest goes first."""
        value = self._cache.pop(key) if key in self._cache else make()
        self._cache[key] = value
        while len(self._cache) > np.clip(CACHED_CELLS // self.features.size, 1, 32):
            del self._cache[next(iter(self._cache))]
        return value


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    valid: np.ndarray
    lesson: Lesson | None = None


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
        return [(self.rows.take(f.train, f.lesson), self.rows.take(f.valid)) for f in self.folds]

    def forget_splits(self) -> None:
        """Free the folds' rows and all that is cached with them."""
        vars(self).pop("splits", None)
        gc.collect()  # Views and their rows refer to each other.

    @cached_property
    def scored_positions(self) -> np.ndarray:
        """The rows that out-of-fold predictions are for, fold after fold."""
        return np.concatenate([fold.valid for fold in self.folds])

    @cached_property
    def scored(self) -> Rows:
        return self.rows.take(self.scored_positions)

    @cached_property
    def fold_slices(self) -> list[slice]:
        ends = np.cumsum([0] + [len(fold.valid) for fold in self.folds])
        return [slice(start, end) for start, end in pairwise(ends)]

    @cached_property
    def smooth_metric(self) -> Metric:
        """Guides stopping rounds and weights, where a stepwise metric would be too noisy."""
        return find_metric("mae" if self.metric.name == "mae" else None, self.rows.target)

    @property
    def growth(self) -> float:
        """How many times more rows the final fit has than a fold's."""
        return len(self.rows) / float(np.mean([len(fold.train) for fold in self.folds]))

    @property
    def sampled(self) -> bool:
        """Whether the folds train on far fewer rows than they could."""
        return len(self.rows) > 2 * (len(self.folds[-1].train) + len(self.folds[-1].valid))

    def final_rounds(self, rounds: int) -> int:
        return scaled_rounds(rounds, self.growth)

    @property
    def baseline_loss(self) -> float:
        """Of predicting each fold's prior, or the one class that suits the metric best."""
        targets = replace(self.rows, features=self.rows.features[:, :0])
        priors = [np.tile(targets.take(f.train).prior, (len(f.valid), 1)) for f in self.folds]
        cuts = (0, np.inf) if self.metric.on_labels and self.rows.classes == 2 else (None,)
        return min(self.loss(np.concatenate(priors), threshold) for threshold in cuts)

    def loss(self, outputs: np.ndarray, threshold: float | None = None) -> float:
        return self.metric.loss(self.scored.y, outputs, self.scored.weights, threshold)

    def fold_losses(self, outputs: np.ndarray, threshold: float | None = None) -> tuple[float, ...]:
        """For as many folds as `outputs` covers."""
        y, weights = self.scored.y, self.scored.weights
        return tuple(
            self.metric.loss(y[part], outputs[part], weights[part], threshold)
            for part in self.fold_slices
            if part.stop <= len(outputs)
        )

    def score(self, loss: float) -> float:
        return self.metric.score(loss, self.rows.target.scale)


def scaled_rounds(rounds: int, growth: float) -> int:
    """For `growth` times the rows, since more rows bear more rounds."""
    return round(rounds * growth**0.5)
