"""Kernel members. Their centres are made-up points, so that no training row is ever saved."""

import warnings

import numpy as np
from scipy import linalg, optimize

from ...evaluation.fit import Fit, Params, from_margins, prior_margins
from ...export.graph import Graph
from ...problem.problem import Rows
from .neighbours import near_rows, squared_distances
from .views import view_for

RELEVANCE_ROWS = 400


class KernelFit(Fit):
    """A Gaussian process's mean (Matérn 3/2) with a length scale per column, on `centres` points.

    `sharpness` and `noise` multiply the inverse length scales and the noise that are found.
    """

    def __init__(self, params: Params, rows: Rows, seed: int) -> None:
        super().__init__(params, rows, seed)
        self.view = view_for(rows, params)

    def grow(self, rounds: int) -> None:
        rows, matrix = self.rows, self.view.training
        targets = (rows.ideal - rows.prior)[:, -rows.margins :]
        scales, noise = rows.cached(("scales", self.view), lambda: _relevance(matrix, targets))
        self.scales = scales * self.params["sharpness"]
        points = matrix * self.scales
        self.centres = made_up_centres(points, self.params["centres"], self.seed)
        fitted = self.regress(points, targets, noise * self.params["noise"], bool(rows.classes))
        self.bias = prior_margins(rows)
        if rows.classes:
            self.calibrate(fitted / targets.std())
            self.coefficients /= targets.std()

    def regress(
        self, points: np.ndarray, targets: np.ndarray, noise: float, leave_one_out: bool = False
    ) -> np.ndarray:
        """Set the coefficients by Nyström's method, and return the fitted values."""
        gram = self.kernel(squared_distances(self.centres, self.centres))
        gram[np.diag_indices_from(gram)] += 1e-9
        root = linalg.cholesky(gram, lower=True, check_finite=False)
        weights = np.sqrt(self.rows.weights)[:, None]
        basis = self.kernel(squared_distances(points, self.centres))
        basis *= weights
        basis = linalg.solve_triangular(
            root, basis.T, lower=True, overwrite_b=True, check_finite=False
        )
        normal = basis @ basis.T
        normal[np.diag_indices_from(normal)] += noise
        factor = linalg.cholesky(normal, lower=True, check_finite=False)
        solution = linalg.cho_solve((factor, True), basis @ (targets * weights))
        self.coefficients = linalg.solve_triangular(root.T, solution)
        fitted = basis.T @ solution / weights
        if not leave_one_out:
            return fitted
        basis = linalg.solve_triangular(
            factor, basis, lower=True, overwrite_b=True, check_finite=False
        )
        leverage = np.minimum((basis**2).sum(axis=0), 1 - 1e-9)[:, None]
        return (fitted - leverage * targets) / (1 - leverage)

    def calibrate(self, scores: np.ndarray) -> None:
        """Fold into the coefficients a logistic regression from these scores to the classes."""
        from sklearn.linear_model import LogisticRegression  # Slow to import, and seldom needed.

        rows, every = self.rows, np.arange(self.rows.classes)
        # A faint row per class, so that the regression knows even the absent ones.
        scores = np.concatenate([scores, np.zeros((len(every), scores.shape[1]))])
        weights = np.append(rows.weights, np.full(len(every), 0.01))
        with warnings.catch_warnings(action="ignore"):
            head = LogisticRegression(C=3).fit(scores, np.append(rows.y, every), weights)
        self.coefficients, self.bias = self.coefficients @ head.coef_.T, head.intercept_

    def kernel(self, squares: np.ndarray) -> np.ndarray:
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
        parts = np.array_split(self.view.transform(rows), 1 + len(rows) // 2000)
        margins = [
            self.kernel(squared_distances(part * self.scales, self.centres)) @ self.coefficients
            for part in parts
        ]
        return from_margins(np.concatenate(margins) + self.bias, self.rows.classes)

    def write(self, graph: Graph) -> str:
        points = graph.op("Mul", graph.cast(self.view.write(graph), np.float64), self.scales)
        norms = graph.op("ReduceSumSquare", points, np.array([1], dtype=np.int64))
        squares = graph.dense(points, -2 * self.centres.T, (self.centres**2).sum(axis=1))
        values = self.write_kernel(graph, graph.op("Abs", graph.op("Add", squares, norms)))
        margins = graph.dense(values, self.coefficients, self.bias)
        return graph.from_margins(margins, self.rows.margins, self.rows.classes)


class SupportVectorFit(KernelFit):
    """The published RBF machine, whose `C` refers to the target before standardising.

    Support vectors are training rows, so its function is projected onto made-up centres. With
    `exact` it is not, and then it cannot be saved.
    """

    def grow(self, rounds: int) -> None:
        from sklearn.svm import SVC, SVR

        rows, matrix, gamma = self.rows, self.view.training, self.params["gamma"]
        if rows.classes:
            machine = SVC(C=self.params["C"], gamma=gamma)
        else:
            scale = rows.target.scale
            machine = SVR(C=self.params["C"] / scale, epsilon=0.1 / scale, gamma=gamma)
        machine.fit(matrix, rows.y, rows.sample_weight)
        self.scales = np.full(matrix.shape[1], np.sqrt(gamma))
        if self.params.get("exact") and not rows.classes:
            self.centres = machine.support_vectors_ * self.scales
            self.coefficients, self.bias = machine.dual_coef_.T, machine.intercept_
            return
        decide = machine.decision_function if rows.classes else machine.predict
        scores, points = decide(matrix).reshape(len(rows), -1), matrix * self.scales
        self.centres, self.bias = made_up_centres(points, 1500, self.seed), scores.mean(axis=0)
        fitted = self.regress(points, scores - self.bias, 1e-3)
        if rows.classes:
            self.calibrate(fitted)

    def kernel(self, squares: np.ndarray) -> np.ndarray:
        return np.exp(-squares)

    def write_kernel(self, graph: Graph, squares: str) -> str:
        return graph.op("Exp", graph.op("Neg", squares))


def made_up_centres(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each is a random mixture of a row and two near it, with noise added."""
    rng = np.random.default_rng(seed)
    anchors, near = near_rows(points, count, 6, rng)
    trios = np.column_stack([anchors, rng.permuted(near, axis=1)[:, :2]])
    shares = rng.dirichlet([8, 3, 3][: trios.shape[1]], len(trios))
    centres = np.einsum("ct,ctd->cd", shares, points[trios])
    return centres + rng.normal(size=centres.shape) * 0.03 * points.std(axis=0)


def _relevance(matrix: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Inverse length scales and noise that maximise the marginal likelihood of a sample.

    Rasmussen and Williams (2006), equation 5.9, with the signal's variance profiled out.
    """
    sample = np.random.default_rng(0).permutation(len(matrix))[:RELEVANCE_ROWS]
    matrix, targets = matrix[sample].astype(np.float64), targets[sample]
    (count, width), outputs = matrix.shape, targets.shape[1]
    typical = -0.5 * np.log(max(matrix.var(axis=0).sum(), 1e-6)) - 0.3

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        points, noise = matrix * np.exp(logs[:-1]), np.exp(logs[-1])
        distances = np.sqrt(squared_distances(points, points))
        decay = np.exp(-distances)
        gram = (1 + distances) * decay
        gram[np.diag_indices(count)] += noise
        root = linalg.cholesky(gram, lower=True, check_finite=False)
        inverse = linalg.lapack.dpotri(root, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        solved = inverse @ targets
        variance = (solved * targets).mean() + 1e-12
        loss = count / 2 * np.log(variance) + np.log(root.diagonal()).sum()
        inverse -= solved @ solved.T / (variance * outputs)
        by_noise = noise * np.trace(inverse) / 2
        inverse *= decay
        by_scale = (points * (inverse @ points)).sum(axis=0) - inverse.sum(axis=1) @ points**2
        # A prior that holds the scales together, so that many columns do not overfit.
        apart = (logs[:-1] - logs[:-1].mean()) * min(4, 0.2 + 10 * width / count)
        loss += apart @ (logs[:-1] - logs[:-1].mean()) / 2
        return loss / count, np.append(by_scale + apart, by_noise) / count

    start = np.append(np.full(width, typical), np.log(0.05))
    bounds = [(typical - 6, typical + 4)] * width + [(np.log(1e-7), np.log(30))]
    options = {"maxfun": 22, "ftol": 3e-4}
    logs = optimize.minimize(objective, start, jac=True, bounds=bounds, options=options).x
    return np.exp(logs[:-1]), float(np.exp(logs[-1]))
