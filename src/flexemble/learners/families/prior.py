"""The mean or the class shares, which lets a blend shrink members that overfit."""

import numpy as np

from ...problem.rows import Rows
from ..family import Family, Workload
from ..fit import Fit, Params, Resources
from ..onnx.graph import Graph


class Prior(Family):
    name = "prior"
    takes_effects = False
    learns_quantiles = True
    keeps_monotone = True
    columns_when_wide = None

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        return PriorFit(params, rows, resources)

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        return {50: {}}


class PriorFit(Fit):
    def grow(self, rounds: int) -> None:
        self._prior = self.rows.prior

    def predict(self, rows: Rows) -> np.ndarray:
        return np.tile(self._prior, (len(rows), 1))

    def write(self, graph: Graph) -> str:
        # Choosing between equals repeats the constant for each row.
        any_column = graph.op("IsNaN", graph.columns(graph.features, [0]))
        return graph.op("Where", any_column, self._prior, self._prior)


FAMILIES = [Prior()]
