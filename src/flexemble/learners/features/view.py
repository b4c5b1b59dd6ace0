"""A view: the matrix that a member sees, made from the encoded features.

It exists only as an ONNX graph, which training runs too, so saved models cannot drift from it.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...problem.rows import Rows
from ...runtime.member import Member
from ..onnx.graph import Graph


class View(ABC):
    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    @abstractmethod
    def write(self, graph: Graph) -> str: ...

    @abstractmethod
    def _training(self) -> np.ndarray: ...

    @property
    def directions(self) -> tuple[int, ...]:
        """Each column's constraint, if any has one. By default the features come first."""
        return self.rows.directions(range(self.rows.feature_count), self.training.shape[1])

    @cached_property
    def training(self) -> np.ndarray:
        """The view of the training rows, in which no row's cells give its own target away."""
        return self._training()

    @cached_property
    def member(self) -> Member:
        graph = Graph(self.rows.feature_count)
        return Member(graph.finish(self.write(graph)))

    def transform(self, rows: Rows) -> np.ndarray:
        return rows.cached(self, lambda: self.member.predict(rows.features))


class FeatureStep(View):
    """A view whose columns are features again: categories keep their codes, for any family."""

    @classmethod
    def of(cls, rows: Rows, *settings: Any) -> Self:
        """Fitted on these rows, once for all trials."""
        return rows.cached((cls, *settings), lambda: cls(rows, *settings))

    @property
    @abstractmethod
    def levels(self) -> tuple[int, ...]: ...

    def training_rows(self) -> Rows:
        return self.rows.cached((self, "training"), lambda: self._as_rows(self.rows, self.training))

    def other_rows(self, rows: Rows) -> Rows:
        return rows.cached(
            (self, "rows"), lambda: self._as_rows(rows, self.member.predict(rows.features))
        )

    def _as_rows(self, rows: Rows, features: np.ndarray) -> Rows:
        return replace(
            rows,
            features=features,
            levels=self.levels,
            feature_names=(),
            timeline=None,
            monotone=self.directions,
        )
