"""Levels, seasons and a damped trend by entity, for a value in time order."""

import numpy as np

from ...problem.rows import Rows
from ..family import Family, Workload
from ..fit import Fit, Params, Resources
from ..onnx.graph import Graph
from ..space import Space
from ..time.baseline import trend_of
from ..time.settings import has_trends, trend_space, usual_trends


class TrendFamily(Family):
    name = "trend"
    learns_roots = False
    adapts_to_time = False  # It does so in its own way.
    columns_when_wide = None

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        return TrendFit(params, rows, resources)

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        if not has_trends(workload.rows):
            return {}
        trends = usual_trends(workload.rows)
        adding = {**trends["nimble"], "multiplies": False, "slope_share": 0.0}
        return {11: trends["nimble"], 21: trends["steady"], 51: adding}

    def space(self, rows: Rows) -> Space:
        return trend_space(rows) if has_trends(rows) else {}


class TrendFit(Fit):
    def grow(self, rounds: int) -> None:
        self._trend = trend_of(self.rows, self.params)

    def predict(self, rows: Rows) -> np.ndarray:
        return self._trend.predict(rows)

    def write(self, graph: Graph) -> str:
        return self._trend.write(graph)


FAMILIES = [TrendFamily()]
