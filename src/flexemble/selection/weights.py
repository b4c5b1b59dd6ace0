"""Convex weights: non-negative, summing to one, and exactly optimal."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky
from scipy.optimize import nnls

from ..problem.losses import Loss

MOST_STEPS = 60
# Each penalty counts as much as this many rows, so both fade as tables grow.
SPREAD_ROWS = 60
LATENESS_ROWS = 30


def solve_simplex(gram: np.ndarray) -> np.ndarray:
    """The weights w that minimise wᵀGw, where G = RᵀR holds the members' residual products.

    The non-negative u that minimises |Ru|² + (1ᵀu − 1)² is a multiple of w, and Cholesky's factor
    stands in for R, so that the cost does not depend on the number of rows.
    """
    count = len(gram)
    scaled = gram / max(gram.diagonal().min(), 1e-12 * gram.diagonal().max(), 1e-300)
    scaled[np.diag_indices(count)] += 1e-11 * (1 + scaled.diagonal())  # Twins make it singular.
    system = np.vstack([cholesky(scaled, check_finite=False), np.ones(count)])
    wanted = np.append(np.zeros(count), 1)
    multiples = nnls(system, wanted, maxiter=50 * count)[0]
    return multiples / multiples.sum()


class WeightSolver:
    """Finds weights for members' out-of-fold outputs, by iteratively reweighted least squares."""

    def __init__(self, y: np.ndarray, outputs: Sequence[np.ndarray], loss: Loss) -> None:
        self._loss = loss
        values = [loss.blended_values(y, output).ravel() for output in outputs]
        self.columns = np.column_stack(values)
        self._repeats = len(self.columns) // len(y)  # A row comes once for each of its quantiles.
        self._y = y.repeat(self._repeats)

    def solve(
        self,
        members: np.ndarray,
        row_weights: np.ndarray,
        penalty: np.ndarray | float = 0.0,
        steps: int = MOST_STEPS,
    ) -> np.ndarray:
        """The best weights w for these members. The loss grows by the share wᵀ `penalty` w."""
        y, columns, row_weights = self._used(members, row_weights)
        weights = np.full(len(members), 1 / len(members))
        for _ in range(steps):
            blended = columns @ weights
            gram = self._gram(y, columns, row_weights, blended)
            scale = self._loss.penalty_scale(y, blended, row_weights, gram)
            move = solve_simplex(gram + penalty * scale) - weights
            move *= self._loss.safe_step(blended, columns @ move)
            weights = weights + move
            if self._loss.is_quadratic or np.abs(move).max() < 1e-6:
                break
        weights = np.maximum(weights, 0)
        return weights / weights.sum()

    def gram(self, row_weights: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A matrix G such that wᵀGw follows the loss near `weights`; exactly, for squared error."""
        y, columns, row_weights = self._used(np.arange(len(weights)), row_weights)
        return self._gram(y, columns, row_weights, columns @ weights)

    def _used(
        self, members: np.ndarray, row_weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The targets, columns and weights of the rows that have any weight."""
        row_weights = row_weights.repeat(self._repeats)
        used = np.flatnonzero(row_weights)
        columns = self.columns[np.ix_(used, members)]
        return self._y[used], columns, row_weights[used] / row_weights.sum()

    def _gram(
        self, y: np.ndarray, columns: np.ndarray, row_weights: np.ndarray, blended: np.ndarray
    ) -> np.ndarray:
        targets, working_weights = self._loss.working_response(y, blended)
        residuals = columns - targets[:, None]
        residuals *= np.sqrt(row_weights * working_weights)[:, None]
        return residuals.T @ residuals


def weight_penalty(families: Sequence[str], rows: int) -> np.ndarray:
    """What keeps the weights of many trials, in this order, from fitting the noise of few rows.

    It favours an even spread over families, and each family's early trials: the later ones were
    proposed by looking at these same rows, and the more there are, the more are merely lucky.
    """
    names = np.array(families)
    same_family = (names[:, None] == names) & (names != "prior")
    spread = SPREAD_ROWS / rows * (same_family + np.eye(len(names)) / 5)
    earlier_in_family = np.tril(same_family, -1).sum(axis=1)
    lateness = 1 + LATENESS_ROWS / rows * np.log1p(earlier_in_family)
    # Weights sum to one, so the outer product adds a constant and a near-linear cost.
    return spread + np.outer(lateness, lateness) / 2
