"""Any learner on what a trend leaves: the difference from it or, if effects multiply, the ratio."""

from dataclasses import replace

import numpy as np

from ...problem.rows import Rows
from ..fit import Fit, Params
from ..onnx.graph import Graph
from ..wrapped import Starter, WrappedFit
from .settings import TrendSettings
from .trend import Trend

LEAST_SHARE = 0.02  # Of the mean. A ratio to less would be all noise.


def on_recent_rows(half_life: float, start: Starter, rows: Rows) -> Fit:
    return start(
        rows.cached(("recent", half_life), lambda: with_recent_rows_heavier(rows, half_life))
    )


def with_recent_rows_heavier(rows: Rows, half_life: float) -> Rows:
    """A row's weight halves with every `half_life` horizons of its age."""
    assert rows.timeline is not None and rows.times is not None
    ages = (rows.times.max() - rows.times) / rows.timeline.horizon
    # The floor keeps what only old rows show, such as a rare class, from vanishing.
    weights = rows.weights * (0.01 + 0.5 ** (ages / half_life))
    return replace(rows, weights=weights / weights.mean())


class OnTrend(WrappedFit):
    def __init__(self, params: Params, start: Starter, rows: Rows) -> None:
        settings = TrendSettings(**params)
        self._trend = rows.cached(settings, lambda: Trend(rows, settings))
        self._multiplies = settings.multiplies
        shift = rows.target.offset / rows.target.scale
        self._floor = np.float32(shift + LEAST_SHARE * (shift or 1))
        units = self._trend.training + self._floor if self._multiplies else np.ones(len(rows))
        residuals = (rows.y - self._trend.training) / units
        weights = rows.weights * units / units.mean()
        self._scale = np.float32(np.sqrt(np.average(residuals**2, weights=weights)) or 1)
        # The residuals are no amounts, whatever the target is.
        target = replace(rows.target, non_negative=False, form="")
        loss = rows.loss.on_residuals
        left = rows.cached(
            (self._trend, "residuals"),
            lambda: replace(
                rows, y=residuals / self._scale, weights=weights, target=target, loss=loss
            ),
        )
        super().__init__(rows, start(left))

    def predict(self, rows: Rows) -> np.ndarray:
        trend = self._trend.predict(rows)
        residuals = self.inner.predict(rows) * self._scale
        return trend + (residuals * (trend + self._floor) if self._multiplies else residuals)

    def write(self, graph: Graph) -> str:
        trend = self._trend.write(graph)
        residuals = graph.op("Mul", graph.cast(self.inner.write(graph), np.float32), self._scale)
        if self._multiplies:
            residuals = graph.op("Mul", residuals, graph.op("Add", trend, self._floor))
        return graph.op("Add", trend, residuals)
