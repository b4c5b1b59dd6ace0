"""A ridge-penalised linear model under any loss, whose coefficients can be held to a sign."""

import numpy as np
from scipy import linalg
from scipy.optimize import lsq_linear

from ..problem.rows import Rows
from .features.views import view_for
from .fit import Fit, Params, Resources
from .onnx.graph import Graph

MOST_STEPS = 12
LARGEST_MOVE = 2  # Of a typical margin in one step, past which its quadratic model is no guide.
TOLERANCE = 2e-3
USUAL_C = 0.1  # As in scikit-learn, the inverse of the penalty.


class GeneralisedLinearFit(Fit):
    """By iteratively reweighted least squares, each margin by itself."""

    def __init__(self, params: Params, rows: Rows, resources: Resources) -> None:
        super().__init__(params, rows, resources)
        self.view = view_for(rows, params)

    def grow(self, rounds: int) -> None:
        rows = self.rows
        matrix = np.column_stack([np.ones(len(rows), np.float32), self.view.training])
        ridges = np.full(matrix.shape[1], 1 / self.params.get("C", USUAL_C))
        ridges[0] = 1e-6  # The intercept is free.
        targets = rows.margin_targets.T
        self.coefficients = np.zeros((rows.loss.margin_count, matrix.shape[1]))
        self.coefficients[:, 0] = rows.prior_margins
        for _ in range(MOST_STEPS):
            gradients, hessians = rows.loss.derivatives(self.coefficients @ matrix.T, targets)
            largest = 0.0
            for own, gradient, hessian in zip(self.coefficients, gradients, hessians, strict=True):
                weighted = matrix * np.sqrt(hessian * rows.weights, dtype=np.float32)[:, None]
                gram = (weighted.T @ weighted).astype(float)
                # Sums in float32 leave collinear columns a little less than positive definite.
                gram[np.diag_indices_from(gram)] += ridges + 1e-5 * gram.diagonal()
                slope = (gradient * rows.weights) @ matrix + ridges * own
                step = self._solve(gram, gram @ own - slope) - own
                move = np.quantile(np.abs(matrix @ step), 0.99)
                own += step * min(1, LARGEST_MOVE / max(move, 1e-12))
                largest = max(largest, move)
            if largest < TOLERANCE:
                break

    def predict(self, rows: Rows) -> np.ndarray:
        margins = self.view.transform(rows) @ self.coefficients.T[1:] + self.coefficients.T[0]
        return self.rows.loss.link.outputs(margins)

    def write(self, graph: Graph) -> str:
        inputs = graph.cast(self.view.write(graph), np.float64)
        margins = graph.dense(inputs, self.coefficients.T[1:], self.coefficients.T[0])
        return self.rows.loss.link.write(graph, margins)

    def _solve(self, gram: np.ndarray, right_side: np.ndarray) -> np.ndarray:
        root = linalg.cholesky(gram, check_finite=False)
        if not self.rows.monotone:
            return linalg.cho_solve((root, False), right_side)
        signs = np.append(0, self.view.directions)
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        wanted = linalg.solve_triangular(root, right_side, trans="T")
        return lsq_linear(root, wanted, bounds, method="bvls").x.clip(*bounds)
