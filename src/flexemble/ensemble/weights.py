"""Convex weights: non-negative, summing to one, and exactly optimal."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky
from scipy.optimize import nnls

from ..runtime.blend import PROBABILITY_FLOOR

SHARPNESS_RANGE = (0.6, 2.0)
SPREAD_ROWS, LATENESS_ROWS = 60, 30  # Each penalty counts as much as this many rows.


def solve_simplex(gram: np.ndarray) -> np.ndarray:
    """The weights w that minimise wᵀGw, where G = RᵀR holds the members' residual products.

    The non-negative u that minimises |Ru|² + (1ᵀu − 1)² is a multiple of w, and Cholesky's factor
    stands in for R, so that the cost does not depend on the number of rows.
    """
    count = len(gram)
    scaled = gram / max(gram.diagonal().min(), 1e-12 * gram.diagonal().max(), 1e-300)
    scaled.flat[:: count + 1] += 1e-11 * (1 + scaled.diagonal())  # Twins make it singular.
    system, wanted = np.ones((count + 1, count)), np.zeros(count + 1)
    system[:-1], wanted[-1] = cholesky(scaled, check_finite=False), 1
    multiples = nnls(system, wanted, maxiter=50 * count)[0]
    return multiples / multiples.sum()


class Blendable:
    """Members' out-of-fold outputs under a convex loss: squared error, absolute error or log loss.

    `columns` is (rows, members): residuals, or the probability given to each row's own class.
    """

    def __init__(self, y: np.ndarray, outputs: list[np.ndarray], loss: str) -> None:
        self.loss = loss
        if loss == "logloss":
            own = np.column_stack([output[np.arange(len(y)), y] for output in outputs])
            self.columns = np.maximum(own.astype(np.float64), PROBABILITY_FLOOR)
        else:
            self.columns = np.column_stack([output[:, 0] - y for output in outputs])

    def solve(
        self,
        members: np.ndarray,
        row_weights: np.ndarray,
        penalty: np.ndarray | float = 0.0,
        steps: int = 60,
    ) -> np.ndarray:
        """The best weights w for these members. The loss grows by the share wᵀ `penalty` w."""
        columns, row_weights = self._used(members, row_weights)
        weights = np.full(len(members), 1 / len(members))
        for _ in range(steps):
            gram = self._quadratic(columns, row_weights, weights)
            size = self._value(columns, row_weights, weights) * 2 if self.loss == "logloss" else 0
            move = solve_simplex(gram + penalty * (size or gram.diagonal().min())) - weights
            if self.loss == "logloss":
                # Newton's step is safe while it takes no row's likelihood below a third.
                fall = -np.min(columns @ move / (columns @ weights))
                move *= min(1, 0.66 / max(fall, 1e-12))
            weights = weights + move
            if self.loss == "rmse" or np.abs(move).max() < 1e-6:
                break
        weights = np.maximum(weights, 0)
        return weights / weights.sum()

    def quadratic(self, row_weights: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A matrix G such that wᵀGw follows the loss near `weights`; exactly, for squared error."""
        return self._quadratic(*self._used(np.arange(len(weights)), row_weights), weights)

    def _used(self, members: np.ndarray, row_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        used = np.flatnonzero(row_weights)
        return self.columns[np.ix_(used, members)], row_weights[used] / row_weights.sum()

    def _value(self, columns: np.ndarray, row_weights: np.ndarray, weights: np.ndarray) -> float:
        return float(-row_weights @ np.log(columns @ weights))

    def _quadratic(
        self, columns: np.ndarray, row_weights: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        if self.loss == "logloss":  # Near 1, −log u is (u − 2)² / 2 plus a constant.
            columns = columns / (columns @ weights)[:, None] - 2
        elif self.loss == "mae":  # |r| is at most r² / 2|r₀| + |r₀| / 2.
            sizes = np.abs(columns @ weights)
            row_weights = row_weights / np.maximum(sizes, 1e-3 * sizes.mean() + 1e-300)
        rooted = columns * np.sqrt(row_weights)[:, None]
        return rooted.T @ rooted


def weight_penalty(families: Sequence[str], rows: int) -> np.ndarray:
    """What keeps the weights of many trials, in this order, from fitting the noise of few rows.

    It favours an even spread over families, and each family's early trials: the later ones were
    proposed by looking at these same rows, and the more there are, the more are merely lucky.
    """
    names = np.array(families)
    kin = (names[:, None] == names) & (names != "prior")
    lateness = 1 + LATENESS_ROWS / rows * np.log1p(np.tril(kin, -1).sum(axis=1))
    # Weights sum to one, so the outer product adds a constant and a near-linear cost.
    return SPREAD_ROWS / rows * (kin + np.eye(len(names)) / 5) + np.outer(lateness, lateness) / 2


def best_sharpness(y: np.ndarray, probabilities: np.ndarray, row_weights: np.ndarray) -> float:
    """The power of the probabilities with the least log loss, under a prior that favours one."""
    logs, sharpness, prior = np.log(probabilities), 1.0, 15.0
    own = logs[np.arange(len(y)), y]
    for _ in range(4):
        shares = np.exp(sharpness * logs)
        shares /= shares.sum(axis=1, keepdims=True)
        mean = (shares * logs).sum(axis=1)
        slope = row_weights @ (mean - own) + prior * (sharpness - 1)
        curvature = row_weights @ ((shares * logs**2).sum(axis=1) - mean**2) + prior
        sharpness = float(np.clip(sharpness - slope / curvature, *SHARPNESS_RANGE))
    return sharpness
