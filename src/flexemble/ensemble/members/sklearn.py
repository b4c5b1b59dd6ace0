"""Members that are scikit-learn estimators: linear and spline models, and users' own."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import clone
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.validation import has_fit_parameter

from ...evaluation.fit import Fit, Params
from ...export.estimators import SAVABLE, write_estimator
from ...export.graph import Graph
from ...problem.problem import Rows
from ...runtime.member import Member, Predictor
from .views import view_for


class EstimatorFit(Fit):
    def __init__(self, params: Params, rows: Rows, seed: int, estimator: Any) -> None:
        super().__init__(params, rows, seed)
        self.estimator, self.view = estimator, view_for(rows, params)

    def grow(self, rounds: int) -> None:
        matrix, y, weights = self.view.training, self.rows.y, self.rows.sample_weight
        if isinstance(self.estimator, linear_model.RidgeCV):
            matrix = matrix.astype(np.float64)
        with warnings.catch_warnings(action="ignore"):  # The folds judge whether it converged.
            if weights is None:
                self.estimator.fit(matrix, y)
            elif has_fit_parameter(self.estimator, "sample_weight"):
                self.estimator.fit(matrix, y, sample_weight=weights)
            else:
                drawn = np.random.default_rng(self.seed).choice(
                    len(y), len(y), p=weights / weights.sum()
                )
                self.estimator.fit(matrix[drawn], y[drawn])

    def predict(self, rows: Rows) -> np.ndarray:
        return _outputs(self.estimator, self.view.transform(rows), self.rows.classes)

    def write(self, graph: Graph) -> str:
        outputs = write_estimator(graph, self.view.write(graph), self.estimator)
        if len(getattr(self.estimator, "classes_", ())) == self.rows.classes:
            return outputs
        placing = np.eye(self.rows.classes, dtype=np.float32)[self.estimator.classes_]
        return graph.op("MatMul", graph.cast(outputs, np.float32), placing)


def _outputs(estimator: Any, matrix: np.ndarray, classes: int) -> np.ndarray:
    if not classes:
        return estimator.predict(matrix).reshape(-1, 1)
    return estimator.predict_proba(matrix) @ np.eye(classes)[estimator.classes_]


def linear(params: Params, rows: Rows, seed: int) -> Fit:
    """Ridge finds its own penalty by leave-one-out; logistic regression is given one."""
    if rows.classes:
        estimator = linear_model.LogisticRegression(C=params["C"], max_iter=150)
    else:
        estimator = linear_model.RidgeCV(alphas=np.geomspace(1e-5, 1e5, 21))
    return EstimatorFit(params, rows, seed, estimator)


def lasso(params: Params, rows: Rows, seed: int) -> Fit:
    """As published: `alpha` refers to the target before standardising."""
    if rows.classes:
        inverse = 1 / (params["alpha"] * len(rows))
        estimator = linear_model.LogisticRegression(C=inverse, l1_ratio=1, solver="saga")
    else:
        estimator = linear_model.Lasso(params["alpha"] / rows.target.scale)
    return EstimatorFit(params, rows, seed, estimator.set_params(random_state=seed))


def smooth_network(params: Params, rows: Rows, seed: int) -> Fit:
    estimator = (MLPClassifier if rows.classes else MLPRegressor)(
        hidden_layer_sizes=(params["width"],) * params["layers"],
        activation="tanh",
        solver="lbfgs",
        alpha=params["decay"],
        max_iter=params["iterations"],
        tol=1e-7,
        random_state=seed,
    )
    return EstimatorFit(params, rows, seed, estimator)


@dataclass(frozen=True)
class _Unsaved:
    view: Member
    estimator: Any
    classes: int
    shift: float

    def predict(self, features: np.ndarray) -> np.ndarray:
        return _outputs(self.estimator, self.view.predict(features), self.classes) - self.shift


class CustomFit(EstimatorFit):
    """A user's estimator, on standardised numbers and one-hot categories."""

    def __init__(
        self, estimator: Any, savable: bool, params: Params, rows: Rows, seed: int
    ) -> None:
        estimator = clone(estimator).set_params(**params)
        if estimator.get_params().get("random_state", seed) is None:
            estimator.set_params(random_state=seed)
        self._savable, self._shift = savable, 0.0
        # A Poisson loss or a logarithm needs the sign kept. No kind that can be saved has either.
        if rows.target.non_negative and not rows.classes and type(estimator) not in SAVABLE:
            self._shift = rows.target.offset / rows.target.scale
            y = np.maximum(rows.y + self._shift, 0)
            rows = rows.cached("uncentred", partial(replace, rows, y=y))
        super().__init__({"view": "linear"}, rows, seed, estimator)

    def predict(self, rows: Rows) -> np.ndarray:
        return super().predict(rows) - self._shift

    def unsaved(self) -> Predictor | None:
        if self._savable:
            return None
        return _Unsaved(self.view.member, self.estimator, self.rows.classes, self._shift)
