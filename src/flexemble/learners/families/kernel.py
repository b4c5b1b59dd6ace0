"""A Gaussian process's mean. Its centres are made-up points, so no training row is ever saved."""

import warnings

import numpy as np
from scipy import linalg

from ...problem.links import Identity
from ...problem.rows import Rows
from ..family import Family, Workload
from ..features.length_scales import fit_length_scales
from ..features.neighbours import made_up_centres, squared_distances
from ..features.views import SUMMARIES, view_for
from ..fit import Fit, Params, Resources
from ..onnx.graph import Graph
from ..space import Choice, Range, Space

PREDICTED_ROWS = 2000  # At a time, which bounds the matrix of their distances to the centres.


class Kernel(Family):
    name = "kernel"
    columns_when_wide = 60

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        return KernelFit(params, rows, resources)

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        usual = {"centres": 1000, "rows": workload.row_cap(20_000), "scale": 1.0, "noise": 1.0}
        on_ranks = {**usual, "pairs": SUMMARIES, "view": "both", **workload.root}
        local = {**usual, "pairs": 6, "view": "robust", "scale": 2.0}
        if workload.is_small:
            return {60: on_ranks, 150: {**usual, "pairs": 6, "view": "linear"}, 200: local}
        return {150: on_ranks, 200: local}

    def space(self, rows: Rows) -> Space:
        return {
            "scale": Range(0.4, 4, log=True),
            "noise": Range(0.1, 10, log=True),
            "view": Choice(("linear", "robust", "quantile", "both")),
            "pairs": Choice((0, 6, SUMMARIES)),
        }


class KernelFit(Fit):
    """Matérn 3/2 with a length scale per column, on `centres` points.

    `scale` and `noise` multiply the inverse length scales and the noise that are found.
    """

    def __init__(self, params: Params, rows: Rows, resources: Resources) -> None:
        super().__init__(params, rows, resources)
        self.view = view_for(rows, params)
        # Values are regressed directly. Classes go through a logistic regression afterwards.
        self._link = rows.loss.link if rows.classes else Identity()

    def grow(self, rounds: int) -> None:
        rows = self.rows
        matrix = self.view.training
        targets = (rows.perfect_outputs - rows.prior)[:, -rows.loss.margin_count :]
        scales, noise = rows.cached(
            ("length scales", self.view), lambda: fit_length_scales(matrix, targets)
        )
        self.scales = scales * self.params["scale"]
        points = matrix * self.scales
        self.centres = made_up_centres(points, self.params["centres"], self.resources.seed)
        noise *= self.params["noise"]
        fitted = self.regress(points, targets, noise, leave_one_out=bool(rows.classes))
        self.bias = rows.prior
        if rows.classes:
            self.calibrate(fitted / targets.std())
            self.coefficients /= targets.std()

    def regress(
        self, points: np.ndarray, targets: np.ndarray, noise: float, leave_one_out: bool = False
    ) -> np.ndarray:
        """Set the coefficients by Nyström's method, and return the fitted values."""
        gram = self.kernel(squared_distances(self.centres, self.centres))
        gram[np.diag_indices_from(gram)] += 1e-9  # Close centres would make it singular.
        root = linalg.cholesky(gram, lower=True, check_finite=False)
        weights = np.sqrt(self.rows.weights)[:, None]
        basis = self.kernel(squared_distances(points, self.centres))
        basis *= weights
        basis = _solve_lower(root, basis.T)
        normal = basis @ basis.T
        normal[np.diag_indices_from(normal)] += noise
        factor = linalg.cholesky(normal, lower=True, check_finite=False)
        solution = linalg.cho_solve((factor, True), basis @ (targets * weights))
        self.coefficients = linalg.solve_triangular(root.T, solution)
        fitted = basis.T @ solution / weights
        if not leave_one_out:
            return fitted
        leverage = (_solve_lower(factor, basis) ** 2).sum(axis=0)
        leverage = np.minimum(leverage, 1 - 1e-9)[:, None]
        return (fitted - leverage * targets) / (1 - leverage)

    def calibrate(self, scores: np.ndarray) -> None:
        """Fold into the coefficients a logistic regression from these scores to the classes."""
        from sklearn.linear_model import LogisticRegression

        # A faint row per class, so that the regression knows even the absent ones.
        classes = np.arange(self.rows.classes)
        scores = np.concatenate([scores, np.zeros((len(classes), scores.shape[1]))])
        y = np.append(self.rows.y, classes)
        weights = np.append(self.rows.weights, np.full(len(classes), 0.01))
        with warnings.catch_warnings(action="ignore"):
            logistic = LogisticRegression(alpha=1 / 3).fit(scores, y, weights)
        self.coefficients = self.coefficients @ logistic.coef_.T
        self.bias = logistic.intercept_

    def kernel(self, squares: np.ndarray) -> np.ndarray:
        """(1 + d) exp(−d), in place of the squared distances, which can fill much memory."""
        distances = np.sqrt(squares, out=squares)
        values = np.exp(-distances)
        distances += 1
        values *= distances
        return values

    def write_kernel(self, graph: Graph, squares: str) -> str:
        distances = graph.op("Sqrt", squares)
        decay = graph.op("Exp", graph.op("Neg", distances))
        return graph.op("Mul", graph.op("Add", distances, np.float64(1)), decay)

    def predict(self, rows: Rows) -> np.ndarray:
        parts = np.array_split(self.view.transform(rows), 1 + len(rows) // PREDICTED_ROWS)
        margins = [
            self.kernel(squared_distances(part * self.scales, self.centres)) @ self.coefficients
            for part in parts
        ]
        return self._link.outputs(np.concatenate(margins) + self.bias)

    def write(self, graph: Graph) -> str:
        points = graph.op("Mul", graph.cast(self.view.write(graph), np.float64), self.scales)
        norms = graph.op("ReduceSumSquare", points, np.array([1], dtype=np.int64))
        squares = graph.dense(points, -2 * self.centres.T, (self.centres**2).sum(axis=1))
        values = self.write_kernel(graph, graph.op("Abs", graph.op("Add", squares, norms)))
        return self._link.write(graph, graph.dense(values, self.coefficients, self.bias))


def _solve_lower(triangle: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Overwrites `columns`."""
    return linalg.solve_triangular(
        triangle, columns, lower=True, overwrite_b=True, check_finite=False
    )


FAMILIES = [Kernel()]
