"""Encoded rows, as learners see them."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..runtime.encoding import Target
from .losses import Loss
from .term_columns import TermColumn
from .timeline import Timeline

# What one set of rows may keep of the matrices derived from it, counted in cells of the original.
CACHED_CELLS = 30_000_000
MOST_CACHED = 32  # About the number of views and binnings that a default search asks for.


@dataclass(frozen=True)
class DistillationSet:
    """Made-up rows, and what a teacher predicts for them."""

    features: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    features: np.ndarray
    y: np.ndarray  # Class indices, or the standardised target.
    weights: np.ndarray  # Positive, with a mean near one.
    levels: tuple[int, ...]  # Per feature; zero for a number.
    target: Target
    loss: Loss
    timeline: Timeline | None = None
    times: np.ndarray | None = None
    feature_names: tuple[str, ...] = ()
    terms: np.ndarray | None = None  # The slots of all `term_columns`, side by side.
    term_columns: tuple[TermColumn, ...] = ()
    clusters: np.ndarray | None = None  # Rows of one cluster are copies, or of one group.
    exposures: np.ndarray | None = None  # Where given, `y` holds rates.
    monotone: tuple[
        int, ...
    ] = ()  # Per feature, the sign of its effect or 0. Empty if all are free.
    distillation_set: DistillationSet | None = None
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cache": {}}  # The libraries' matrices cannot leave their process.

    @property
    def feature_count(self) -> int:
        return len(self.levels)

    @property
    def inputs(self) -> np.ndarray:
        """What a saved member takes."""
        return self.features if self.terms is None else np.hstack([self.features, self.terms])

    @property
    def input_count(self) -> int:
        return self.feature_count + sum(len(column.slots) for column in self.term_columns)

    @property
    def classes(self) -> int:
        """Zero for regression."""
        return len(self.target.classes)

    @property
    def sample_weight(self) -> np.ndarray | None:
        """None where all are equal, which lets libraries take their faster path."""
        return self.weights if np.ptp(self.weights) else None

    @property
    def perfect_outputs(self) -> np.ndarray:
        return self.loss.perfect_outputs(self.y)

    @property
    def margin_targets(self) -> np.ndarray:
        """The perfect output for each margin: with two classes, only the second's."""
        return self.perfect_outputs[:, -self.loss.margin_count :]

    @property
    def prior(self) -> np.ndarray:
        """The best output without features."""
        return self.loss.best_constant(self.y, self.weights)

    @property
    def prior_margins(self) -> np.ndarray:
        return self.loss.link.margins(self.prior)

    def codes(self, feature: int) -> np.ndarray:
        """Of a category. A missing cell has the code after the last level's."""
        return np.nan_to_num(self.features[:, feature], nan=self.levels[feature]).astype(int)

    def direction(self, feature: int) -> int:
        return self.monotone[feature] if self.monotone else 0

    def directions(self, sources: Iterable[int], width: int) -> tuple[int, ...]:
        """`monotone` for `width` columns: first these features, and then free ones."""
        kept = [self.direction(feature) for feature in sources]
        return (*kept, *[0] * (width - len(kept))) if self.monotone else ()

    def take(self, positions: np.ndarray, distillation_set: DistillationSet | None = None) -> Rows:
        return replace(
            self,
            features=self.features[positions],
            y=self.y[positions],
            weights=self.weights[positions],
            times=None if self.times is None else self.times[positions],
            terms=None if self.terms is None else self.terms[positions],
            clusters=None if self.clusters is None else self.clusters[positions],
            exposures=None if self.exposures is None else self.exposures[positions],
            distillation_set=distillation_set,
        )

    def sample(self, count: int, seed: int = 0) -> Rows:
        if count >= len(self):
            return self
        drawn = np.random.default_rng(seed).choice(len(self), count, replace=False)
        return self.take(np.sort(drawn))

    def cached[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """Something derived from these rows, kept for later trials; the stalest goes first."""
        value = self._cache.pop(key) if key in self._cache else make()
        self._cache[key] = value
        places = np.clip(CACHED_CELLS // self.features.size, 1, MOST_CACHED)
        while len(self._cache) > places:
            del self._cache[next(iter(self._cache))]
        return value

    def clear_cache(self) -> None:
        """Views refer back to their rows, so without this only the garbage collector frees them."""
        self._cache.clear()
