"""All splits as the features of one ridge regression, under a quadratic model of the loss."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from .nodes import Node

Derivatives = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # At (margins, rows).
CHUNK_CELLS = 2**23  # Of the design, that are dense at a time.
INTERCEPT_RIDGE = 1e-6
LINE_SEARCH_STEPS = 4


class JointFit:
    """The design has a row for each margin's intercept, and then one for each split."""

    def __init__(
        self,
        splits: list[Node],
        intercepts: np.ndarray,
        row_count: int,
        derivatives: Derivatives,
        ridge: float,
    ) -> None:
        self._splits = splits
        self._intercepts = intercepts
        self._row_count = row_count
        self._derivatives = derivatives
        self._first = len(intercepts)
        self._margin_of = np.array([*range(self._first), *(split.margin for split in splits)])
        self._ridges = np.where(
            np.arange(len(self._margin_of)) < self._first, INTERCEPT_RIDGE, ridge
        )
        self._values = np.array([*intercepts, *(split.value for split in splits)])
        self._design = self._sparse_design()
        self.margins = self._margins_of(self._values)

    def refit(self, steps: int) -> None:
        """Newton steps under the first one's Hessian, each with a line search."""
        for _ in range(steps):
            gradients, _ = self._derivatives(self.margins)
            direction = -self._inverse @ (
                self._design @ gradients.ravel() + self._ridges * self._values
            )
            change = self._margins_of(direction)
            length = self._best_length(direction, change)
            self._values += length * direction
            self.margins += length * change
        self._store()

    def prune(self, most: int) -> None:
        """Remove bottom splits, each time the one that costs least once the rest have adapted.

        That cost is its squared value over its entry in the inverse Hessian (Hassibi and Stork,
        1993). Each removal changes the inverse by a matrix of rank one, whose factor is kept.
        """
        place_of = {split: place for place, split in enumerate(self._splits, self._first)}
        is_bottom = np.array([False] * self._first + [s.is_bottom_split for s in self._splits])
        diagonal = self._inverse.diagonal().copy()
        factors = np.empty((max(len(self._splits) - most, 0), len(diagonal)))
        for removed in range(len(factors)):
            costs = np.where(is_bottom, self._values**2 / diagonal.clip(min=1e-30), np.inf)
            place = int(costs.argmin())
            column = self._inverse[place] - factors[:removed, place] @ factors[:removed]
            self._values -= column * (self._values[place] / column[place])
            self._values[place] = 0
            factors[removed] = column / np.sqrt(column[place])
            diagonal -= factors[removed] ** 2
            split = self._splits[place - self._first]
            split.prune()
            is_bottom[place] = False
            if split.parent and split.parent.is_bottom_split:
                is_bottom[place_of[split.parent]] = True
        self._store()
        self.margins = self._margins_of(self._values)

    def _store(self) -> None:
        self._intercepts[:] = self._values[: self._first]
        for place, split in enumerate(self._splits, self._first):
            if split.children:
                split.value = float(self._values[place])
            else:
                self._values[place] = 0

    def _margins_of(self, values: np.ndarray) -> np.ndarray:
        return (self._design.T @ values).reshape(self._first, -1)

    def _best_length(self, direction: np.ndarray, change: np.ndarray) -> float:
        """Where the loss stops falling along the direction, by false position."""

        def slope(length: float) -> float:
            gradients, _ = self._derivatives(self.margins + length * change)
            by_penalty = (self._ridges * direction) @ (self._values + length * direction)
            return float(np.vdot(gradients, change) + by_penalty)

        first = slope(0)
        if first >= 0:
            return 0.0
        low, low_slope, high = 0.0, first, 1.0
        high_slope = slope(high)
        if high_slope < 0.1 * first:  # Still falling.
            low, low_slope, high = high, high_slope, 3.0
            high_slope = slope(high)
        if high_slope <= -0.1 * first:
            return high
        for _ in range(LINE_SEARCH_STEPS):
            share = np.clip(low_slope / (low_slope - high_slope), 0.2, 0.8)
            middle = low + share * (high - low)
            if (middle_slope := slope(middle)) < 0:
                low, low_slope = middle, middle_slope
            else:
                high, high_slope = middle, middle_slope
        return low

    def _sparse_design(self) -> sparse.csr_array:
        """Its columns are every margin's rows, margin after margin."""
        everyone = np.arange(self._row_count, dtype=np.int32)
        parts = [everyone] * self._first
        parts += [child.rows for split in self._splits for child in split.children]
        shares = [1.0] * self._first + [share for split in self._splits for share in split.shares]
        sizes = [self._row_count] * self._first + [len(split.rows) for split in self._splits]
        columns = np.concatenate(parts)
        if self._first > 1:
            columns += np.repeat(self._row_count * self._margin_of.astype(np.int32), sizes)
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        data = np.repeat(shares, list(map(len, parts)))
        return sparse.csr_array(
            (data, columns, starts), (len(sizes), self._first * self._row_count)
        )

    @cached_property
    def _inverse(self) -> np.ndarray:
        """Of the Hessian. Margins are taken to be independent, so each has a block of its own."""
        _, hessians = self._derivatives(self.margins)
        inverse = np.zeros((len(self._values), len(self._values)))
        for margin, hessian in enumerate(hessians):
            own = np.flatnonzero(self._margin_of == margin)
            gram = self._gram([self._splits[place - self._first] for place in own[1:]], hessian)
            # Sums in float32 leave twin splits a little less than positive definite.
            gram[np.diag_indices_from(gram)] += self._ridges[own] + 1e-5 * gram.diagonal()
            root = linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
            lower = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)[0]
            inverse[np.ix_(own, own)] = lower + np.tril(lower, -1).T
        return inverse

    def _gram(self, splits: list[Node], hessian: np.ndarray) -> np.ndarray:
        gram = np.zeros((len(splits) + 1, len(splits) + 1))
        step = CHUNK_CELLS // len(gram)
        for start in range(0, self._row_count, step):
            roots = np.sqrt(hessian[start : start + step]).astype(np.float32)
            dense = np.zeros((len(gram), len(roots)), np.float32)
            dense[0] = 1
            for line, split in zip(dense[1:], splits, strict=True):
                for child, share in zip(split.children, split.shares, strict=True):
                    rows = child.rows
                    if step < self._row_count:
                        rows = rows[slice(*rows.searchsorted((start, start + step)))] - start
                    line[rows] = share
            dense *= roots
            gram += dense @ dense.T
        return gram
