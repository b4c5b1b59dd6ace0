"""The features for trees."""

from functools import cached_property

import numpy as np

from ...problem.rows import Rows
from ..onnx.graph import Graph
from .derived import Derived
from .view import View

ONE_HOT_LEVELS = 24
PRIOR_ROWS = 10  # A level's mean target is pulled towards the overall mean by this many rows.
CROSS_FIT_BELOW = 40  # Rows per level, under which a row's own target would show in its code.
CROSS_FIT_SHARE = 0.05  # Of the rows, that must be in such levels for it to matter.
CROSS_FIT_PARTS = 5
CLASS_DIRECTIONS = 3  # A mean for each of many classes would swamp the other features.


def _needs_coding(rows: Rows, column: int) -> bool:
    """Whether it is a category of more than two levels. The codes of two serve as they are."""
    return rows.levels[column] > 2 and bool((rows.features[:, column] > 1).any())


def target_signal(rows: Rows, most_directions: int = CLASS_DIRECTIONS) -> np.ndarray:
    """The centred target; for many classes, its main directions."""
    if not rows.classes:
        return (rows.y - np.average(rows.y, weights=rows.weights))[:, None]
    centred = rows.perfect_outputs - rows.prior
    if rows.classes == 2:
        return centred[:, -1:]
    directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return centred @ directions[:, : min(most_directions, rows.classes - 1)]


class TreeView(View):
    """Numbers keep their place, and a category's mean target takes its place.

    Further columns follow: more directions of the class means, one-hot levels, and derived terms.
    """

    def __init__(self, rows: Rows, one_hot: bool, derived: Derived) -> None:
        super().__init__(rows)
        self._derived = derived
        categories = [column for column in range(rows.feature_count) if _needs_coding(rows, column)]
        self._tables = {column: self._table(column, one_hot) for column in categories}

    def write(self, graph: Graph) -> str:
        parts = [graph.features, *graph.lookups(self._tables)]
        if self._derived:
            parts.append(self._derived.write(graph))
        joined = graph.join(*parts)
        return graph.columns(joined, self._order) if self._tables else joined

    def _training(self) -> np.ndarray:
        if not self._tables and not self._derived:
            return self.rows.features
        matrix = self.member.predict(self.rows.features)
        parts = np.random.default_rng(0).integers(CROSS_FIT_PARTS, size=len(matrix))
        for column, start in zip(self._tables, self._table_starts, strict=False):
            codes = self.rows.codes(column)
            if np.mean(np.bincount(codes)[codes] < CROSS_FIT_BELOW) < CROSS_FIT_SHARE:
                continue
            places = np.flatnonzero(np.isin(self._order - start, range(self._signal.shape[1])))
            for part in range(CROSS_FIT_PARTS):
                held = parts == part
                matrix[np.flatnonzero(held)[:, None], places] = self._means(column, ~held)[
                    codes[held]
                ]
        return matrix

    @cached_property
    def _signal(self) -> np.ndarray:
        return target_signal(self.rows)

    def _means(self, column: int, subset: slice | np.ndarray) -> np.ndarray:
        codes = self.rows.codes(column)[subset]
        size = self.rows.levels[column] + 1
        weights = self.rows.weights[subset]
        sums = [np.bincount(codes, weights * signal, size) for signal in self._signal[subset].T]
        return np.column_stack(sums) / (np.bincount(codes, weights, size) + PRIOR_ROWS)[:, None]

    def _table(self, column: int, one_hot: bool) -> np.ndarray:
        """What each of a category's codes becomes."""
        table = self._means(column, slice(None))
        if one_hot:
            totals = np.bincount(self.rows.codes(column), self.rows.weights, len(table))
            count = min(ONE_HOT_LEVELS, np.count_nonzero(totals))
            commonest = np.argsort(-totals, kind="stable")[:count]
            table = np.column_stack([table, np.arange(len(table))[:, None] == commonest])
        return table.astype(np.float32)

    @cached_property
    def _table_starts(self) -> np.ndarray:
        """Where each category's columns start among the joined ones, and last the derived ones."""
        widths = [table.shape[1] for table in self._tables.values()]
        return np.cumsum([self.rows.feature_count, *widths])

    @cached_property
    def _order(self) -> np.ndarray:
        """Of the joined columns, such that each category's first takes the category's place."""
        order = np.arange(self._table_starts[-1] + len(self._derived))
        order[list(self._tables)] = self._table_starts[:-1]
        return np.delete(order, self._table_starts[:-1])
