"""Links: how a learner's additive scores, its margins, become values or probabilities.

Margins are (rows, margins) and outputs are (rows, outputs).
"""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np


class GraphWriter(Protocol):
    def op(self, kind: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str: ...

    def cast(self, value: str, dtype: type) -> str: ...


class Link(ABC):
    @abstractmethod
    def margins(self, output: np.ndarray) -> np.ndarray:
        """The margins that give one row's output."""

    @abstractmethod
    def outputs(self, margins: np.ndarray) -> np.ndarray:
        """Each row's value or probabilities."""

    @abstractmethod
    def write(self, graph: GraphWriter, margins: str) -> str:
        """Add `outputs` to an ONNX graph, and name the result."""


class Identity(Link):
    def margins(self, output: np.ndarray) -> np.ndarray:
        return output

    def outputs(self, margins: np.ndarray) -> np.ndarray:
        return margins

    def write(self, graph: GraphWriter, margins: str) -> str:
        return margins


class Softmax(Link):
    """A margin for each class."""

    def margins(self, output: np.ndarray) -> np.ndarray:
        logs = np.log(output)
        return logs - logs.mean()

    def outputs(self, margins: np.ndarray) -> np.ndarray:
        exponentials = np.exp(margins - margins.max(axis=1, keepdims=True))
        return exponentials / exponentials.sum(axis=1, keepdims=True)

    def write(self, graph: GraphWriter, margins: str) -> str:
        return graph.op("Softmax", margins, axis=1)


class Logit(Softmax):
    """One margin for two classes: the second's log odds. The first class's margin is zero."""

    def margins(self, output: np.ndarray) -> np.ndarray:
        logs = np.log(output)
        return logs[1:] - logs[0]

    def outputs(self, margins: np.ndarray) -> np.ndarray:
        return super().outputs(np.column_stack([np.zeros(len(margins)), margins]))

    def write(self, graph: GraphWriter, margins: str) -> str:
        zero_column_first = np.array([0, 1, 0, 0], dtype=np.int64)
        return super().write(graph, graph.op("Pad", margins, zero_column_first))


class Log(Link):
    """For a target with a mean of one. The bounds keep an extrapolated margin from exploding."""

    LEAST = 1e-6
    MOST = 1e6

    def margins(self, output: np.ndarray) -> np.ndarray:
        return np.log(output)

    def outputs(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(margins.clip(np.log(self.LEAST), np.log(self.MOST)))

    def write(self, graph: GraphWriter, margins: str) -> str:
        bounds = np.log([self.LEAST, self.MOST]).astype(np.float32)
        margins = graph.op("Clip", graph.cast(margins, np.float32), bounds[0], bounds[1])
        return graph.op("Exp", margins)
