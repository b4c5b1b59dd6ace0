"""Losses for counts and amounts, whose effects multiply, and for quantiles."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from .links import Log
from .losses import AbsoluteError, Loss, SquaredError, step_to_a_third, weighted_quantiles


@dataclass(frozen=True)
class Deviance(Loss):
    """Tweedie's family, in which the variance grows with the mean to the `power`.

    Targets are scaled to a mean of one, and not centred.
    """

    power: ClassVar[float]
    link = Log()

    @property
    def on_residuals(self) -> Loss:
        return SquaredError()

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.maximum(super().best_constant(y, weights), Log.LEAST)

    def deviances(self, y: np.ndarray, means: np.ndarray) -> np.ndarray:
        rest = 2 - self.power
        by_mean = means**rest / rest - y * means ** (rest - 1) / (rest - 1)
        return 2 * (y**rest / (rest * (rest - 1)) + by_mean)

    def derivatives(
        self, margins: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        means = self.link.outputs(margins)
        scale = means ** (1 - self.power)
        return (means - targets) * scale, means * scale

    def blended_values(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return np.maximum(super().blended_values(y, outputs), Log.LEAST)

    def working_response(self, y: np.ndarray, blended: np.ndarray) -> tuple[np.ndarray, Any]:
        return y, blended**-self.power

    def safe_step(self, blended: np.ndarray, change: np.ndarray) -> float:
        return step_to_a_third(blended, change)

    def penalty_scale(
        self, y: np.ndarray, blended: np.ndarray, row_weights: np.ndarray, gram: np.ndarray
    ) -> float:
        return float(row_weights @ self.deviances(y, blended))


@dataclass(frozen=True)
class Poisson(Deviance):
    power = 1.0
    metric_name = "poisson"
    lightgbm_objective = "poisson"
    xgboost_objective = "count:poisson"
    catboost_objective = "Poisson"

    def deviances(self, y: np.ndarray, means: np.ndarray) -> np.ndarray:
        return 2 * (y * np.log(np.where(y > 0, y, 1) / means) - y + means)


@dataclass(frozen=True)
class Tweedie(Deviance):
    power = 1.5  # Also LightGBM's and XGBoost's default.
    metric_name = "tweedie"
    lightgbm_objective = "tweedie"
    xgboost_objective = "reg:tweedie"
    catboost_objective = "Tweedie:variance_power=1.5"


@dataclass(frozen=True)
class Gamma(Deviance):
    power = 2.0
    metric_name = "gamma"
    lightgbm_objective = "gamma"
    xgboost_objective = "reg:gamma"
    catboost_objective = "Tweedie:variance_power=1.99"  # It takes only powers below two.

    def deviances(self, y: np.ndarray, means: np.ndarray) -> np.ndarray:
        return 2 * (np.log(means / y) + y / means - 1)


@dataclass(frozen=True)
class Pinball(AbsoluteError):
    """A margin and an output for each quantile."""

    levels: tuple[float, ...] = (0.5,)
    huber_width: float = 0.25  # Smoothing more would draw outer quantiles off their level.

    metric_name = "pinball"

    @property
    def quantiles(self) -> tuple[float, ...]:
        return self.levels

    @property
    def margin_count(self) -> int:
        return len(self.levels)

    @property
    def lightgbm_settings(self) -> list[dict[str, Any]]:
        return [{"objective": "quantile", "alpha": level} for level in self.levels]

    @property
    def xgboost_settings(self) -> dict[str, Any]:
        return {"objective": "reg:quantileerror", "quantile_alpha": str(list(self.levels))}

    def smoothed(self, width: float | None) -> Loss:
        return replace(self, huber_width=width * Pinball.huber_width) if width else self

    def perfect_outputs(self, y: np.ndarray) -> np.ndarray:
        return np.tile(y[:, None], len(self.levels))

    def best_constant(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weighted_quantiles(y, weights, self.levels)

    def pinball(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Each row's mean over the quantiles."""
        shortfalls = y[:, None] - outputs
        return (shortfalls * (np.array(self.levels) - (shortfalls < 0))).mean(axis=1)

    def derivatives(
        self, margins: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = super().derivatives(margins, targets)
        tilts = 1 - 2 * np.array(self.levels)[:, None]
        return gradient + tilts * self._width(margins - targets), hessian

    def blended_values(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return outputs.astype(np.float64)

    def working_response(self, y: np.ndarray, blended: np.ndarray) -> tuple[np.ndarray, Any]:
        """Each row comes once for each quantile. The tilt moves its target, and not its weight."""
        _, weights = super().working_response(y, blended)
        return y + (2 * np.resize(self.levels, len(y)) - 1) / weights, weights
