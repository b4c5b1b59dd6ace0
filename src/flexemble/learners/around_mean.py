"""Quantiles from a learner of the mean: each lies a distance away that the folds' errors show.

Where noise is low, squared error finds the shape of a target far sooner than pinball loss does.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..problem.losses import SquaredError, weighted_quantiles
from ..problem.rows import Rows
from ..runtime.encoding import Target
from .fit import Fit
from .onnx.graph import Graph
from .wrapped import Starter, WrappedFit

LEAST_SHARE = 0.05  # Of the mean, that is added so that no width is zero.
LEAST_VARIATION = 0.4  # Of the standard deviation to the mean, for errors to grow with it.


@dataclass(frozen=True)
class Widths:
    """The unit of the distances. For a skewed amount it grows with the mean's root."""

    shift: float | None  # Undoes the target's centring. None for one width throughout.

    @classmethod
    def of(cls, rows: Rows) -> Widths:
        # Under constraints, a lower quantile must not fall as the mean rises.
        widens = rows.target.non_negative and not rows.monotone and _has_long_tail(rows.target)
        return cls(rows.target.offset / rows.target.scale if widens else None)

    def at(self, means: np.ndarray) -> np.ndarray:
        if self.shift is None:
            return np.ones_like(means)
        return np.sqrt(np.maximum(means + self.shift, 0) + LEAST_SHARE * self.shift)

    def write(self, graph: Graph, means: str) -> str | np.float32:
        if self.shift is None:
            return np.float32(1)
        amounts = graph.op("Relu", graph.op("Add", means, np.float32(self.shift)))
        return graph.op("Sqrt", graph.op("Add", amounts, np.float32(LEAST_SHARE * self.shift)))


def _has_long_tail(target: Target) -> bool:
    return target.scale > LEAST_VARIATION * target.offset


class AroundMean(WrappedFit):
    """Until the folds have found the `distances`, every quantile is the mean."""

    def __init__(self, distances: list[float] | None, start: Starter, rows: Rows) -> None:
        super().__init__(rows, start(for_the_mean(rows)))
        self._distances = np.array(distances or [0] * rows.loss.margin_count, np.float32)
        self._widths = Widths.of(rows)

    def predict(self, rows: Rows) -> np.ndarray:
        means = self.inner.predict(rows)
        return means + self._distances * self._widths.at(means)

    def write(self, graph: Graph) -> str:
        means = graph.cast(self.inner.write(graph), np.float32)
        distances = graph.op("Mul", self._widths.write(graph, means), self._distances)
        return graph.op("Add", means, distances)


def find_distances(scored: Rows, means: np.ndarray) -> tuple[list[float], np.ndarray]:
    """From out-of-fold means, the distances and the quantiles that they give."""
    widths = Widths.of(scored).at(means[:, :1])
    errors = (scored.y - means[:, 0]) / widths[:, 0]
    distances = weighted_quantiles(errors, scored.weights * widths[:, 0], scored.loss.quantiles)
    return distances.tolist(), means[:, :1] + distances * widths


def for_the_mean(rows: Rows) -> Rows:
    return rows.cached("for the mean", lambda: replace(rows, loss=SquaredError()))


def on_squared_error(start: Starter, rows: Rows) -> Fit:
    return start(for_the_mean(rows))
