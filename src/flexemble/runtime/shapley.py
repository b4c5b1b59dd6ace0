"""Shapley contributions of the user's columns, against a background of made-up rows.

A column's contribution is how far the prediction moves when its value replaces the background's,
averaged over the orders in which the columns could be replaced. With few columns every order
counts. With more, some orders and their reverses do, which is exact for interactions of two.
"""

from collections.abc import Callable
from functools import cached_property
from math import comb

import numpy as np

from .encoding import Schema
from .profile import BACKGROUND_ROWS, Profile

WANTED_EVALUATIONS = 2400  # For each row. A wide table needs more, for one pair of orders each.
CELLS_AT_ONCE = 2**22


class Explainer:
    def __init__(self, schema: Schema, profile: Profile) -> None:
        self.columns = [column.name for column in schema.columns]
        position_of = {name: position for position, name in enumerate(self.columns)}
        self._column_of_input = np.array([position_of[name] for name in schema.input_columns])
        # RandomState's numbers never change between releases, so neither do the contributions.
        self._random = np.random.RandomState(0)
        # Each column has its own order, or all would be low and high together.
        orders = np.array([self._random.permutation(BACKGROUND_ROWS) for _ in self.columns])
        features = np.array(profile.background, np.float32)
        shuffled = np.take_along_axis(features, orders[self._column_of_input[: len(features)]], 1)
        self.background = np.zeros((BACKGROUND_ROWS, len(self._column_of_input)), np.float32)
        self.background[:, : len(features)] = shuffled.T  # A text has no terms there.

        count = len(self.columns)
        self._is_exact = BACKGROUND_ROWS * 2**count <= WANTED_EVALUATIONS
        pairs = max(WANTED_EVALUATIONS // (2 * BACKGROUND_ROWS * count), 1)
        drawn = [self._random.permutation(count) for _ in range(BACKGROUND_ROWS * pairs)]
        ranks = np.reshape(drawn, (BACKGROUND_ROWS, pairs, count))
        self._ranks = np.concatenate([ranks, count - 1 - ranks], axis=1)

    @property
    def evaluations(self) -> int:
        """How many predictions one row's contributions take."""
        count = len(self.columns)
        each = 2**count if self._is_exact else self._ranks.shape[1] * (count - 1)
        return BACKGROUND_ROWS * each

    def explain(
        self, row: np.ndarray, prediction: float, predict: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[float, np.ndarray]:
        """The background's mean prediction, and what each column adds to that for this row."""
        starts = predict(self.background)
        if self._is_exact:
            is_own = np.tile(self._subsets, (BACKGROUND_ROWS, 1, 1))
            values = self._mixed(row, is_own, predict)
            values[:, 0] = starts
            values[:, -1] = prediction
            return float(starts.mean()), values.mean(axis=0) @ self._subset_weights
        count = len(self.columns)
        # (background rows, orders, steps, columns): whether the column has been replaced by then.
        is_own = self._ranks[:, :, None, :] < np.arange(1, count)[:, None]
        paths = np.full((*self._ranks.shape[:2], count + 1), prediction)
        paths[:, :, 0] = starts[:, None]
        between = self._mixed(row, is_own.reshape(BACKGROUND_ROWS, -1, count), predict)
        paths[:, :, 1:-1] = between.reshape(*paths.shape[:2], -1)
        moves = np.take_along_axis(np.diff(paths), self._ranks, axis=2)
        return float(starts.mean()), moves.mean(axis=(0, 1))

    def _mixed(
        self, row: np.ndarray, is_own: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The prediction for each background row under each choice of the row's own columns."""
        choices = is_own.reshape(-1, is_own.shape[2])
        sources = np.arange(BACKGROUND_ROWS).repeat(is_own.shape[1])
        step = max(CELLS_AT_ONCE // len(row), 1)
        parts = []
        for start in range(0, len(choices), step):
            part = slice(start, start + step)
            is_own_input = choices[part][:, self._column_of_input]
            mixed = np.where(is_own_input, row, self.background[sources[part]])
            parts.append(_predict_changes(mixed, predict))
        return np.concatenate(parts).reshape(is_own.shape[:2])

    @cached_property
    def _subsets(self) -> np.ndarray:
        count = len(self.columns)
        return (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)

    @cached_property
    def _subset_weights(self) -> np.ndarray:
        """(subsets, columns): Shapley's formula, as a weighted sum of the subsets' values."""
        count = len(self.columns)
        by_others = np.array([1 / (count * comb(count - 1, size)) for size in range(count)] + [0])
        sizes = self._subsets.sum(axis=1, keepdims=True)
        return np.where(self._subsets, by_others[sizes - 1], -by_others[sizes])


def _predict_changes(rows: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A row that repeats the one before it is not predicted again. With few levels, most do."""
    bits = rows.view(np.uint8)  # So that missing cells are equal.
    is_changed = np.append(True, (bits[1:] != bits[:-1]).any(axis=1))
    return predict(rows[is_changed])[np.cumsum(is_changed) - 1]
