"""A scikit-learn estimator as a fit."""

import warnings
from typing import Any

import numpy as np

from ..problem.rows import Rows
from .features.views import view_for
from .fit import Fit, Params, Resources
from .onnx.graph import Graph


class EstimatorFit(Fit):
    def __init__(self, params: Params, rows: Rows, resources: Resources, estimator: Any) -> None:
        super().__init__(params, rows, resources)
        self.estimator = estimator
        self.view = view_for(rows, params)

    @property
    def training_matrix(self) -> np.ndarray:
        return self.view.training

    def grow(self, rounds: int) -> None:
        from sklearn.utils.validation import has_fit_parameter

        matrix = self.training_matrix
        y = self.rows.y
        weights = self.rows.sample_weight
        with warnings.catch_warnings(action="ignore"):  # The folds judge whether it converged.
            if weights is None:
                self.estimator.fit(matrix, y)
            elif has_fit_parameter(self.estimator, "sample_weight"):
                self.estimator.fit(matrix, y, sample_weight=weights)
            else:
                rng = np.random.default_rng(self.resources.seed)
                drawn = rng.choice(len(y), len(y), p=weights / weights.sum())
                self.estimator.fit(matrix[drawn], y[drawn])

    def predict(self, rows: Rows) -> np.ndarray:
        return estimator_outputs(self.estimator, self.view.transform(rows), self.rows.classes)

    def write(self, graph: Graph) -> str:
        from .onnx.estimators import write_estimator

        outputs = write_estimator(graph, self.view.write(graph), self.estimator)
        if len(getattr(self.estimator, "classes_", ())) == self.rows.classes:
            return outputs
        columns = class_columns(self.estimator, self.rows.classes).astype(np.float32)
        return graph.op("MatMul", graph.cast(outputs, np.float32), columns)


def estimator_outputs(estimator: Any, matrix: np.ndarray, classes: int) -> np.ndarray:
    if not classes:
        return estimator.predict(matrix).reshape(-1, 1)
    return estimator.predict_proba(matrix) @ class_columns(estimator, classes)


def class_columns(estimator: Any, classes: int) -> np.ndarray:
    """Moves the probabilities of the classes that an estimator saw to their places among all."""
    return np.eye(classes)[estimator.classes_]
