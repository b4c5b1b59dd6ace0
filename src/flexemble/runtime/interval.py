"""Conformal prediction intervals."""

from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from .member import Member

LEAST_EXPECTED_ERROR = 0.15  # As a share of the mean error, so that no interval shrinks to nothing.


@dataclass(frozen=True)
class Drift:
    """Past the horizon, which is as far as the folds looked, errors grow as a random walk's do."""

    feature: int  # The one that holds the time. The other two are in its units.
    latest: float
    horizon: float

    def widening(self, features: np.ndarray) -> np.ndarray:
        horizons_ahead = (features[:, self.feature] - self.latest) / self.horizon
        return np.sqrt(np.fmax(horizons_ahead, 1))  # A row with no time is taken to lie within.


@dataclass(frozen=True)
class Interval:
    """A bound's distance is a row's expected error times a quantile of held-out error over that."""

    spread: Member | None  # Predicts the expected error from the features and the prediction.
    coverages: tuple[float, ...]  # Ascending.
    quantiles: tuple[float, ...]  # For the upper bound.
    drift: Drift | None = None
    lower_quantiles: tuple[float, ...] = ()  # Without them, the bounds are equally far.

    def distances(
        self, features: np.ndarray, standardised: np.ndarray, coverage: float
    ) -> np.ndarray:
        """(rows, 2): how far below and above the prediction the bounds lie."""
        if not 0 < coverage < 1:
            raise UserError(f"The coverage must lie between 0 and 1, such as 0.9, not {coverage}.")
        position = int(np.searchsorted(self.coverages, coverage - 1e-9))
        if position == len(self.coverages):
            raise UserError(
                f"This model was validated on too few rows for a coverage of {coverage}. "
                f"The most it can promise is {np.floor(self.coverages[-1] * 1e4) / 1e4}."
            )
        sides = (self.lower_quantiles or self.quantiles)[position], self.quantiles[position]
        return np.outer(expected_errors(self.spread, features, standardised), sides)


def expected_errors(
    spread: Member | None, features: np.ndarray, standardised: np.ndarray
) -> np.ndarray:
    if spread is None:
        return np.ones(len(features))
    expected = spread.predict(spread_inputs(features, standardised))[:, 0]
    return np.maximum(expected.astype(np.float64), LEAST_EXPECTED_ERROR)


def spread_inputs(features: np.ndarray, standardised: np.ndarray) -> np.ndarray:
    return np.column_stack([features, standardised]).astype(np.float32)
