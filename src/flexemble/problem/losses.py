"""Losses: what members are trained on, and what their weights minimise.

The metric ranks finished models. The loss is its smooth, convex stand-in: log loss for accuracy,
say. Everything that depends on the kind of target is asked of the loss.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from ..runtime.blend import PROBABILITY_FLOOR
from .links import Identity, Link, Logit, Softmax

# Keeps a Newton step finite where the probability is already 0 or 1.
_LEAST_HESSIAN = 1e-6


class Loss(ABC):
    """The defaults suit a target with one value a row, predicted by its mean."""

    metric_name: ClassVar[str]  # The metric that measures this loss.
    link: ClassVar[Link] = Identity()
    is_quadratic: ClassVar[bool] = False  # Then one step solves a blend's weights exactly.
    predicts_mean: ClassVar[bool] = True  # Then predictions should add up to the true total.
    has_kink: ClassVar[bool] = False  # Then `smoothed` gives it second derivatives.

    lightgbm_objective: ClassVar[str]
    xgboost_objective: ClassVar[str]
    catboost_objective: ClassVar[str]

    @property
    def margin_count(self) -> int:
        """How many scores a learner adds up for each row: the trees in one boosting round."""
        return 1

    @property
    def quantiles(self) -> tuple[float, ...]:
        return ()

    @property
    def lightgbm_settings(self) -> list[dict[str, Any]]:
        """For each booster that it needs."""
        return [{"objective": self.lightgbm_objective, "num_class": self.margin_count}]

    @property
    def xgboost_settings(self) -> dict[str, Any]:
        classes = {"num_class": self.margin_count} if self.margin_count > 1 else {}
        return {"objective": self.xgboost_objective, **classes}

    @property
    def on_residuals(self) -> Loss:
        """The loss for what another model leaves, which can be negative."""
        return self

    @property
    def for_screening(self) -> Loss:
        """The loss under which a small booster ranks features."""
        return self

    def smoothed(self, width: float | None) -> Loss:
        """This loss with its kink rounded off over `width` typical errors."""
        return self

    def perfect_outputs(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The best output for a model that sees no features."""
        return np.average(y, weights=weights, keepdims=True)

    def xgboost_base_score(self, output: np.ndarray) -> np.ndarray:
        """The `base_score` that starts a booster from this output."""
        return output

    @abstractmethod
    def derivatives(
        self, margins: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient by the margins, and a Hessian large enough to make a Newton step safe.

        Arrays are (margins, rows). The targets may be a teacher's probabilities.
        """

    # A blend's weights are found by iteratively reweighted least squares.

    def blended_values(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The number in each row's output on which its loss depends, or a row of them."""
        return outputs[:, 0].astype(np.float64)

    @abstractmethod
    def working_response(self, y: np.ndarray, blended: np.ndarray) -> tuple[np.ndarray, Any]:
        """Targets and row weights whose squared error follows this loss near `blended`."""

    def safe_step(self, blended: np.ndarray, change: np.ndarray) -> float:
        """The share of a proposed change for which the working response can be trusted."""
        return 1.0

    def penalty_scale(
        self, y: np.ndarray, blended: np.ndarray, row_weights: np.ndarray, gram: np.ndarray
    ) -> float:
        """The size of the loss in `gram`'s units, so that a penalty can be a share of it."""
        return float(gram.diagonal().min())


@dataclass(frozen=True)
class SquaredError(Loss):
    metric_name = "rmse"
    is_quadratic = True
    lightgbm_objective = "l2"
    xgboost_objective = "reg:squarederror"
    catboost_objective = "RMSE"

    def derivatives(
        self, margins: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return margins - targets, np.ones_like(margins)

    def working_response(self, y: np.ndarray, blended: np.ndarray) -> tuple[np.ndarray, Any]:
        return y, 1.0


@dataclass(frozen=True)
class AbsoluteError(Loss):
    huber_width: float = 1.0  # In mean absolute errors. Smaller errors count as if squared.

    metric_name = "mae"
    predicts_mean = False
    has_kink = True
    lightgbm_objective = "l1"
    xgboost_objective = "reg:absoluteerror"
    catboost_objective = "MAE"

    @property
    def for_screening(self) -> Loss:
        return SquaredError()

    def smoothed(self, width: float | None) -> Loss:
        return replace(self, huber_width=width) if width else self

    def derivatives(
        self, margins: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        errors = margins - targets
        hessian = 1 / np.sqrt(1 + (errors / self._width(errors)) ** 2)
        return errors * hessian, hessian

    def _width(self, errors: np.ndarray) -> float:
        return self.huber_width * np.abs(errors).mean() + 1e-12

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weighted_quantiles(y, weights, (0.5,))

    def working_response(self, y: np.ndarray, blended: np.ndarray) -> tuple[np.ndarray, Any]:
        # |r| is at most r² / 2|r₀| + |r₀| / 2. The floor keeps an exact fit's weight finite.
        errors = np.abs(blended - y)
        return y, 1 / np.maximum(errors, 1e-3 * errors.mean() + 1e-300)

    def penalty_scale(
        self, y: np.ndarray, blended: np.ndarray, row_weights: np.ndarray, gram: np.ndarray
    ) -> float:
        # The diagonal leaps whenever a row is fitted exactly, and the weights would never settle.
        return float(row_weights @ np.abs(blended - y))


@dataclass(frozen=True)
class LogLoss(Loss):
    """For three classes or more. Targets are class indices, and outputs are probabilities."""

    classes: int

    metric_name = "logloss"
    link = Softmax()
    lightgbm_objective = "multiclass"
    xgboost_objective = "multi:softprob"
    catboost_objective = "MultiClass"

    @property
    def margin_count(self) -> int:
        return self.classes

    def perfect_outputs(self, y: np.ndarray) -> np.ndarray:
        return np.eye(self.classes)[y]

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        totals = np.bincount(y, weights, self.classes)
        totals[totals == 0] = 0.5  # An absent class counts as half a row, so it stays possible.
        return totals / totals.sum()

    def xgboost_base_score(self, output: np.ndarray) -> np.ndarray:
        return self.link.margins(output)

    def derivatives(
        self, margins: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        probabilities = np.exp(margins - margins.max(axis=0))
        probabilities /= probabilities.sum(axis=0)
        # Doubled, because every class takes its step at once.
        return probabilities - targets, 2 * probabilities * (1 - probabilities) + _LEAST_HESSIAN

    def blended_values(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        likelihoods = outputs[np.arange(len(y)), y].astype(np.float64)
        return np.maximum(likelihoods, PROBABILITY_FLOOR)

    def working_response(self, y: np.ndarray, blended: np.ndarray) -> tuple[np.ndarray, Any]:
        # Near p₀, −log p is (p − 2p₀)² / 2p₀² plus a constant.
        return 2 * blended, blended**-2.0

    def safe_step(self, blended: np.ndarray, change: np.ndarray) -> float:
        return step_to_a_third(blended, change)

    def penalty_scale(
        self, y: np.ndarray, blended: np.ndarray, row_weights: np.ndarray, gram: np.ndarray
    ) -> float:
        return float(-2 * row_weights @ np.log(blended))


@dataclass(frozen=True)
class BinaryLogLoss(LogLoss):
    """Two classes need only one margin."""

    classes: int = 2

    link = Logit()
    lightgbm_objective = "binary"
    xgboost_objective = "binary:logistic"
    catboost_objective = "Logloss"

    @property
    def margin_count(self) -> int:
        return 1

    def xgboost_base_score(self, output: np.ndarray) -> np.ndarray:
        return output[1:]

    def derivatives(
        self, margins: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        probabilities = expit(margins)
        return probabilities - targets, probabilities * (1 - probabilities) + _LEAST_HESSIAN


def log_loss(classes: int) -> LogLoss:
    return BinaryLogLoss() if classes == 2 else LogLoss(classes)


def weighted_quantiles(
    values: np.ndarray, weights: np.ndarray, levels: tuple[float, ...]
) -> np.ndarray:
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def step_to_a_third(blended: np.ndarray, change: np.ndarray) -> float:
    """A logarithm is near its parabola while no value falls below a third of what it was."""
    steepest_fall = -np.min(change / blended)
    return min(1.0, 0.66 / max(steepest_fall, 1e-12))
