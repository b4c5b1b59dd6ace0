"""Any learner on a root of the target. Effects often multiply where it is never negative."""

from dataclasses import replace

import numpy as np

from ..problem.rows import Rows
from ..runtime.encoding import Target
from .onnx.graph import Graph
from .wrapped import Starter, WrappedFit

LEAST_SKEWNESS = 0.7  # Below this, a root changes too little to be worth a trial.


def is_skewed(rows: Rows) -> bool:
    """Whether the target is never negative and leans to the right."""
    is_standardised = rows.target.form != "positive"  # Or the link already takes a logarithm.
    return rows.target.non_negative and is_standardised and (rows.y**3).mean() > LEAST_SKEWNESS


def mean_correction(scored: Rows, outputs: np.ndarray, power: float) -> float:
    """The factor that makes a root's out-of-fold predictions add up to the target's total.

    The square of a mean root is less than the mean, the more so the noisier the target. This is
    Duan's smearing, measured out of fold, since a member's own rows would hide the noise.
    """
    shift = _shift(scored.target)
    actual = np.maximum(scored.y + shift, 0)
    predicted = np.maximum(outputs[:, 0] + shift, 0)

    def shortfall(values: np.ndarray) -> float:
        """Of the mean against the mean root undone. No drift in the level changes it."""
        mean_root = np.average(values**power, weights=scored.weights)
        mean = np.average(values, weights=scored.weights)
        return float(mean / mean_root ** (1 / power)) if mean_root > 0 else 1.0

    return shortfall(actual) / shortfall(predicted)


def corrected(outputs: np.ndarray, factor: float, target: Target) -> np.ndarray:
    return (outputs + _shift(target)) * factor - _shift(target)


def _shift(target: Target) -> float:
    """Undoes the target's centring."""
    return target.offset / target.scale


class RootFit(WrappedFit):
    def __init__(self, power: float, correction: float, start: Starter, rows: Rows) -> None:
        self._power = power
        self._correction = correction
        self._shift = _shift(rows.target)
        roots = np.maximum(rows.y + self._shift, 0) ** power
        self._centre = roots.mean()
        self._spread = roots.std() or 1.0
        self._ceiling = 2 * roots.max()  # An extrapolated root would explode.
        standardised = (roots - self._centre) / self._spread
        rooted = rows.cached(("root", power), lambda: replace(rows, y=standardised))
        super().__init__(rows, start(rooted))

    def predict(self, rows: Rows) -> np.ndarray:
        roots = self.inner.predict(rows) * self._spread + self._centre
        values = np.clip(roots, 0, self._ceiling) ** (1 / self._power)
        return values * self._correction - self._shift

    def write(self, graph: Graph) -> str:
        outputs = graph.cast(self.inner.write(graph), np.float64)
        roots = graph.op("Mul", outputs, np.float64(self._spread))
        roots = graph.op("Add", roots, np.float64(self._centre))
        roots = graph.op("Clip", roots, np.float64(0), np.float64(self._ceiling))
        values = graph.op("Pow", roots, np.float64(1 / self._power))
        values = graph.op("Mul", values, np.float64(self._correction))
        return graph.op("Sub", values, np.float64(self._shift))
