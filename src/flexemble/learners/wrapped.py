"""Fits that change the rows, and leave the learning to another fit."""

from collections.abc import Callable

import numpy as np

from ..problem.rows import Rows
from .effects.extractor import Extractor, fit_extractor
from .features.columns import BestColumns
from .features.view import FeatureStep
from .fit import Fit
from .onnx.graph import Graph

Starter = Callable[[Rows], Fit]  # Starts the inner fit on the changed rows.


class WrappedFit(Fit):
    def __init__(self, rows: Rows, inner: Fit) -> None:
        super().__init__(inner.params, rows, inner.resources)
        self.inner = inner
        self.checkpoints = inner.checkpoints
        self.checkpoint_ratio = inner.checkpoint_ratio
        self.patience = inner.patience

    @property
    def sound_rounds(self) -> int:
        return self.inner.sound_rounds

    def grow(self, rounds: int) -> None:
        self.inner.grow(rounds)

    def schedule(self, rounds: int) -> dict[str, np.ndarray] | None:
        return self.inner.schedule(rounds)


class OnOtherFeatures(WrappedFit):
    def __init__(self, step: FeatureStep, start: Starter) -> None:
        super().__init__(step.rows, start(step.training_rows()))
        self._step = step

    def predict(self, rows: Rows) -> np.ndarray:
        return self.inner.predict(self._step.other_rows(rows))

    def write(self, graph: Graph) -> str:
        with graph.reading(self._step.write(graph), len(self._step.levels)):
            return self.inner.write(graph)


class OnEffects(WrappedFit):
    """It is saved as two graphs, of which members share the first. So no fit may wrap it."""

    def __init__(self, extractor: Extractor, start: Starter, rows: Rows) -> None:
        super().__init__(rows, start(extractor.training_rows))
        self.extractor = extractor

    def predict(self, rows: Rows) -> np.ndarray:
        return self.inner.predict(self.extractor.other_rows(rows))

    def write(self, graph: Graph) -> str:
        """The second graph, which reads the extractor's features."""
        return self.inner.write(graph)


def on_effects(start: Starter, rows: Rows) -> Fit:
    extractor = rows.cached("extractor", lambda: fit_extractor(rows))
    return OnEffects(extractor, start, rows) if extractor else start(rows)


def on_step(kind: type[FeatureStep], settings: tuple, start: Starter, rows: Rows) -> Fit:
    return OnOtherFeatures(kind.of(rows, *settings), start)


def on_best_columns(count: int, start: Starter, rows: Rows) -> Fit:
    return (
        on_step(BestColumns, (count,), start, rows) if count < rows.feature_count else start(rows)
    )


def on_sample(count: int, seed: int, start: Starter, rows: Rows) -> Fit:
    if count >= len(rows):
        return start(rows)
    return start(rows.cached(("sample", count), lambda: rows.sample(count, seed)))
