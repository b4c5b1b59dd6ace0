"""A view: the matrix that a member sees, made from the encoded features.

It exists only as an ONNX graph, which training runs too, so saved models cannot drift from it.
"""

from abc import ABC, abstractmethod
from functools import cached_property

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
