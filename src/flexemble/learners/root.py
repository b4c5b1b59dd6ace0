"""Any learner on a root of the target. Effects often multiply where it is never negative."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..problem.rows import Rows
from .fit import Fit, Params, Resources
from .onnx.graph import Graph

LEAST_SKEWNESS = 0.7  # Below this, a root changes too little to be worth a trial.


def is_skewed(rows: Rows) -> bool:
    """Whether the target is never negative and leans to the right."""
    return rows.target.non_negative and (rows.y**3).mean() > LEAST_SKEWNESS


class RootFit(Fit):
    def __init__(
        self,
        new_fit: Callable[[Params, Rows, Resources], Fit],
        power: float,
        params: Params,
        rows: Rows,
        resources: Resources,
    ) -> None:
        super().__init__(params, rows, resources)
        self._power = power
        self._shift = rows.target.offset / rows.target.scale  # Undoes the target's centring.
        roots = np.maximum(rows.y + self._shift, 0) ** power
        self._centre = roots.mean()
        self._spread = roots.std() or 1.0
        self._ceiling = 2 * roots.max()  # An extrapolated root would explode.
        standardised = (roots - self._centre) / self._spread
        rooted = rows.cached(("root", power), lambda: replace(rows, y=standardised))
        self._inner = new_fit(params, rooted, resources)
        self.checkpoints = self._inner.checkpoints
        self.checkpoint_ratio = self._inner.checkpoint_ratio
        self.patience = self._inner.patience

    def grow(self, rounds: int) -> None:
        self._inner.grow(rounds)

    def predict(self, rows: Rows) -> np.ndarray:
        roots = self._inner.predict(rows) * self._spread + self._centre
        return np.clip(roots, 0, self._ceiling) ** (1 / self._power) - self._shift

    def write(self, graph: Graph) -> str:
        outputs = graph.cast(self._inner.write(graph), np.float64)
        roots = graph.dense(outputs, np.array([[self._spread]]), np.array([self._centre]))
        roots = graph.op("Clip", roots, np.float64(0), np.float64(self._ceiling))
        values = graph.op("Pow", roots, np.float64(1 / self._power))
        return graph.op("Sub", values, np.float64(self._shift))
