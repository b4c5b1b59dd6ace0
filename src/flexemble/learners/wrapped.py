"""Fits that change the rows, and leave the learning to another fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..problem.rows import Rows
from .features.view import View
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


class FeatureStep(View):
    """A view whose columns are features again: categories keep their codes, for any family."""

    @property
    def levels(self) -> tuple[int, ...]:
        raise NotImplementedError

    def training_rows(self) -> Rows:
        return self.rows.cached((self, "training"), lambda: self._as_rows(self.rows, self.training))

    def other_rows(self, rows: Rows) -> Rows:
        return rows.cached(
            (self, "rows"), lambda: self._as_rows(rows, self.member.predict(rows.features))
        )

    def _as_rows(self, rows: Rows, features: np.ndarray) -> Rows:
        return replace(rows, features=features, levels=self.levels, feature_names=())


class OnOtherFeatures(WrappedFit):
    def __init__(self, step: FeatureStep, start: Starter) -> None:
        super().__init__(step.rows, start(step.training_rows()))
        self._step = step

    def predict(self, rows: Rows) -> np.ndarray:
        return self.inner.predict(self._step.other_rows(rows))

    def write(self, graph: Graph) -> str:
        with graph.reading(self._step.write(graph), len(self._step.levels)):
            return self.inner.write(graph)
