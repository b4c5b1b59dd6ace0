"""A small neural network as a member."""

import warnings

import numpy as np
import sklearn
from sklearn.neural_network import MLPClassifier, MLPRegressor

from ...evaluation.fit import Fit, Params, geometric_checkpoints
from ...evaluation.problem import Rows
from .sklearn import EstimatorFit


def network(params: Params, rows: Rows, seed: int) -> Fit:
    """Trained by Adam, or, given `iterations`, by L-BFGS, which suits small, smooth tables."""
    kind = MLPClassifier if rows.classes else MLPRegressor
    layers = (params["width"],) * params["layers"]
    estimator = kind(hidden_layer_sizes=layers, activation=params["activation"], random_state=seed)
    estimator.set_params(alpha=params["alpha"])
    if "iterations" in params:
        estimator.set_params(solver="lbfgs", max_iter=params["iterations"], tol=1e-7)
        return EstimatorFit(params, rows, seed, estimator)
    batch = int(np.clip(len(rows) // 12, min(32, len(rows)), 256))
    estimator.set_params(batch_size=batch, learning_rate_init=params["learning_rate"])
    return _AveragedFit(params, rows, seed, estimator)


class _AveragedFit(EstimatorFit):
    """Rounds are epochs. It predicts with a moving average of its weights, which is steadier."""

    checkpoints = geometric_checkpoints(2, 500)
    patience = 2
    _grown = 0

    def grow(self, rounds: int) -> None:
        known = {"classes": np.arange(self.rows.classes)} if self.rows.classes else {}
        y = self.rows.y if self.rows.classes else self.rows.y.astype(np.float32)
        if self._grown:
            self._load(self._latest)
        trusting = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
        with trusting, warnings.catch_warnings(action="ignore"):
            for epoch in range(self._grown, rounds):
                self.estimator.random_state = self.seed + epoch  # Or each epoch has one order.
                self.estimator.partial_fit(self.view.training, y, self.rows.sample_weight, **known)
                self._latest: list[np.ndarray] = [array.copy() for array in self._arrays]
                rate = 5 / (epoch + 5)  # Averages over about the last fifth of the epochs.
                pairs = zip(self._average if epoch else self._latest, self._latest, strict=True)
                self._average: list[np.ndarray] = [old + rate * (new - old) for old, new in pairs]
        self._grown = rounds
        self._load(self._average)

    @property
    def _arrays(self) -> list[np.ndarray]:
        return [*self.estimator.coefs_, *self.estimator.intercepts_]

    def _load(self, values: list[np.ndarray]) -> None:
        for array, value in zip(self._arrays, values, strict=True):
            array[:] = value
