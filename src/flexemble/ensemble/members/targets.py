"""Members defined by the target alone: its prior, and any learner on a root of it."""

from dataclasses import replace

import numpy as np

from ...evaluation.fit import Fit, Learner, Params
from ...export.graph import Graph
from ...problem.problem import Rows


class PriorFit(Fit):
    """Predicts the mean or the class shares, which lets a blend shrink members that overfit."""

    def grow(self, rounds: int) -> None:
        self._prior = self.rows.prior

    def predict(self, rows: Rows) -> np.ndarray:
        return np.tile(self._prior, (len(rows), 1))

    def write(self, graph: Graph) -> str:
        any_column = graph.op("IsNaN", graph.columns(graph.features, [0]))
        return graph.op("Where", any_column, self._prior, self._prior)


class RootFit(Fit):
    """Learns a power of a target that is never negative: effects often multiply in those."""

    def __init__(
        self, learner: Learner, power: float, params: Params, rows: Rows, seed: int
    ) -> None:
        super().__init__(params, rows, seed)
        self._power, self._floor = power, rows.target.offset / rows.target.scale
        roots = np.maximum(rows.y + self._floor, 0) ** self._power
        self._centre, self._spread = roots.mean(), roots.std() or 1.0
        self._ceiling = 2 * roots.max()  # An extrapolated root would explode.
        y = (roots - self._centre) / self._spread
        rooted = rows.cached(("root", self._power), lambda: replace(rows, y=y))
        self._inner = inner = learner(params, rooted, seed)
        self.checkpoints, self.patience = inner.checkpoints, inner.patience
        self.step_ratio = inner.step_ratio

    def grow(self, rounds: int) -> None:
        self._inner.threads = self.threads
        self._inner.grow(rounds)

    def predict(self, rows: Rows) -> np.ndarray:
        roots = self._inner.predict(rows) * self._spread + self._centre
        return np.clip(roots, 0, self._ceiling) ** (1 / self._power) - self._floor

    def write(self, graph: Graph) -> str:
        outputs = graph.cast(self._inner.write(graph), np.float64)
        roots = graph.dense(outputs, np.array([[self._spread]]), np.array([self._centre]))
        roots = graph.op("Clip", roots, np.float64(0), np.float64(self._ceiling))
        values = graph.op("Pow", roots, np.float64(1 / self._power))
        return graph.op("Sub", values, np.float64(self._floor))
