"""The blocks of the sparse model's design: a column's terms, a key's levels, a number's spline."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
from scipy import sparse

from ...problem.rows import Rows
from ...problem.term_columns import PAIR, PIECE, TermColumn
from ..features.grid import GridKey
from ..onnx.graph import Graph

# The penalties to start from, which the rows then correct. They are counted in rows.
TERM_PENALTIES = (1.0, 1.0, 4.0)  # For words, pairs and pieces.
LEVEL_PENALTY = 10.0
SPLINE_PENALTY = 3.0
# The evidence takes the terms' weights for normal, though a few are large and most are nothing.
# Held-out rows prefer so many times the penalty that it finds.
TERM_CAUTION = np.array([5.0, 3.0, 8.0])
PRIOR_TEXTS = 10  # A term's mean target is pulled towards the overall mean by so many texts.
LEAST_RELEVANCE = 0.05  # Of the mean, so that a term can still correct the others.
RARITY_POWER = 0.5  # Of the inverse document frequency. The usual 1 trusts rare terms too much.
PIECE_SHARE = 0.2  # Of a word, that a piece adds to a text's length.
SHORT_TEXT = 0.1  # Of the mean length. Added to each, so that a lone word is not blown up.
SPLINE_KNOTS = 12
DETAILED_DIRECTIONS = 2  # Of the classes.


class Block:
    """Some columns of the design. `matrix` is (rows, weights), unless the block has more steps."""

    def __init__(self, matrix: sparse.csr_array, penalty: float) -> None:
        self.matrix = matrix
        self.groups = np.zeros(matrix.shape[1], int)  # Which of the penalties each weight has.
        self.penalties = np.array([penalty])

    def expand(self, weights: np.ndarray) -> np.ndarray:
        """A value for each column of `matrix`."""
        return weights

    def collect(self, values: np.ndarray) -> np.ndarray:
        """The transpose of `expand`."""
        return values

    def collect_squares(self, values: np.ndarray) -> np.ndarray:
        """`collect`, with each coefficient squared."""
        return values

    def final_penalties(self, targets: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
        """Each weight's penalty in each fit, where the arguments have a column for each fit."""
        return np.tile(self.penalties[self.groups, None], targets.shape[1])


class SavedBlock(Block, ABC):
    """A block whose effect becomes a feature. The others only keep it from claiming too much."""

    source: tuple[int, ...]  # The features that it tells of. Blocks of one source are added up.

    @abstractmethod
    def write(self, graph: Graph, weights: np.ndarray) -> str:
        """Each row's effect, (rows, outputs)."""


class Intercept(Block):
    def __init__(self, rows: Rows) -> None:
        super().__init__(sparse.csr_array(np.ones((len(rows), 1), np.float32)), penalty=1.0)


class Spline(Block):
    """A number's effect, linear between its quantiles. A missing cell has an entry of its own."""

    def __init__(self, rows: Rows, feature: int) -> None:
        values = rows.features[:, feature]
        is_known = ~np.isnan(values)
        knots = np.zeros(1)
        if is_known.any():
            shares = np.linspace(0, 1, SPLINE_KNOTS)
            knots = np.unique(np.quantile(values[is_known], shares, method="nearest"))
        positions = np.where(is_known, np.interp(values, knots, range(len(knots))), len(knots))
        before = positions.astype(int)
        share_after = positions - before
        entries = np.column_stack([before, before + 1])
        shares = np.column_stack([1 - share_after, share_after])
        super().__init__(rows_of(entries, shares, len(knots) + 2), SPLINE_PENALTY)


class Levels(SavedBlock):
    """An effect for each value of a key. Values too rare to be listed have none."""

    def __init__(self, key: GridKey, penalty: float = LEVEL_PENALTY) -> None:
        self.key = key
        self.source = key.features
        codes = key.training[:, None]
        super().__init__(rows_of(codes, codes < key.count, key.count + 1), penalty)

    def write(self, graph: Graph, weights: np.ndarray) -> str:
        return graph.op("Flatten", graph.op("Gather", weights, self.key.write(graph)))

    def write_count(self, graph: Graph, subset: np.ndarray) -> str:
        """The logarithm of how many training rows have each row's value, judged by a subset."""
        counts = (subset @ self.matrix) / max(subset.mean(), 1e-9)
        return graph.op("Gather", np.log1p(counts, dtype=np.float32), self.key.write(graph))


class Terms(SavedBlock):
    """TF-IDF without the counts: a term's presence, weighed by its rarity, over the text's length.

    A known word brings its pieces with it, so that it shares their weights with unknown words.
    """

    def __init__(self, rows: Rows, column: TermColumn) -> None:
        assert rows.terms is not None
        self.source = (column.feature,)
        self._is_text = column.is_text
        self.groups = column.kinds
        self.penalties = np.array(TERM_PENALTIES)
        self._slots = rows.feature_count + np.array(column.slots)
        size = len(column.kinds)
        numbers = rows.terms[:, column.slots.start : column.slots.stop].astype(np.int32)
        # A category's cells repeat, and each distinct one is worked out only once.
        cells = pd.factorize(np.array(list(map(bytes, numbers)), object))[0]
        self.matrix = rows_of(cells[:, None], np.ones((len(rows), 1)), cells.max() + 1)
        numbers = numbers[np.unique(cells, return_index=True)[1]]
        presence = rows_of(numbers, numbers > 0, size)
        rows_per_cell = np.bincount(cells)

        terms, parts = column.stands_for
        counts = np.bincount(parts, (rows_per_cell @ presence)[terms], size).clip(max=len(rows))
        rarity = (1 + np.log((1 + len(rows)) / (1 + counts))) ** RARITY_POWER
        self._parts = sparse.csr_array(
            (rarity[parts].astype(np.float32), (terms, parts)), (size, size)
        )

        masses = np.where(column.kinds == PIECE, PIECE_SHARE, 1) * rarity**2
        masses[0] = 0
        self._masses = masses.astype(np.float32)
        lengths = presence @ self._masses
        self._least_length = np.float32(SHORT_TEXT * lengths[cells].mean() or 1)
        scales = (lengths + self._least_length) ** -0.5
        presence.data *= np.repeat(scales, np.diff(presence.indptr))
        self._cells = presence

    def expand(self, weights: np.ndarray) -> np.ndarray:
        return self._cells @ (self._parts @ weights)

    def collect(self, values: np.ndarray) -> np.ndarray:
        return self._parts.T @ (self._cells.T @ values)

    def collect_squares(self, values: np.ndarray) -> np.ndarray:
        return self._parts.power(2).T @ (self._cells.power(2).T @ values)

    def final_penalties(self, targets: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
        """Lighter for a term whose texts' targets stand out, after Wang and Manning (2012)."""
        by_cell = self.matrix.T @ np.hstack([row_weights * targets, row_weights])
        sums, counts = np.hsplit(self._parts.sign().T @ (self._cells.sign().T @ by_cell), 2)
        relevance = np.abs(sums) / (counts + PRIOR_TEXTS)
        relevance /= relevance.mean(axis=0) + 1e-30
        return (self.penalties * TERM_CAUTION)[self.groups, None] / (relevance + LEAST_RELEVANCE)

    def write(self, graph: Graph, weights: np.ndarray) -> str:
        return self._write_sum(graph, self._write_values(graph, weights))

    def write_details(self, graph: Graph, weights: np.ndarray) -> list[str]:
        """For free text: its most telling term in either direction, and what its pairs add."""
        if not self._is_text:
            return []
        directions = np.arange(min(weights.shape[1], DETAILED_DIRECTIONS))
        values = graph.op("Gather", self._write_values(graph, weights), directions, axis=2)
        is_pair = graph.op("Gather", (self.groups == PAIR)[:, None], self._write_numbers(graph))
        return [
            _over_entries(graph, "ReduceMax", values),
            _over_entries(graph, "ReduceMin", values),
            self._write_sum(graph, graph.op("Mul", values, graph.cast(is_pair, np.float32))),
        ]

    def _write_numbers(self, graph: Graph) -> str:
        def write() -> str:
            return graph.cast(graph.columns(graph.features, self._slots), np.int64)

        return graph.once((self, "numbers"), write)

    def _write_values(self, graph: Graph, weights: np.ndarray) -> str:
        """(rows, slots, outputs). A word's value includes its pieces'."""

        def write() -> str:
            return graph.op("Gather", self._parts @ weights, self._write_numbers(graph))

        return graph.once((self, "values"), write)

    def _write_sum(self, graph: Graph, values: str) -> str:
        def write_norms() -> str:
            masses = graph.op("Gather", self._masses[:, None], self._write_numbers(graph))
            lengths = _over_entries(graph, "ReduceSum", masses)
            return graph.op("Sqrt", graph.op("Add", lengths, self._least_length))

        norms = graph.once((self, "norms"), write_norms)
        return graph.op("Div", _over_entries(graph, "ReduceSum", values), norms)


def rows_of(entries: np.ndarray, values: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix in which each row has these values at these entries."""
    is_set = values != 0
    starts = np.append(0, is_set.sum(axis=1).cumsum()).astype(np.int32)
    data = values[is_set].astype(np.float32)
    return sparse.csr_array((data, entries[is_set].astype(np.int32), starts), (len(entries), size))


def _over_entries(graph: Graph, reduction: str, values: str) -> str:
    """From (rows, entries, outputs) to (rows, outputs)."""
    return graph.op(reduction, values, np.array([1], np.int64), keepdims=0)
