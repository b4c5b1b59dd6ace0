"""Learnt curves of each number, which let a network bend as sharply as trees do.

They are the piecewise linear embeddings of Gorishniy, Rubachev and Babenko (2022).
"""

import numpy as np
from scipy import sparse

from ..onnx.graph import Graph

CURVES = 4  # For each number.
SAMPLE_ROWS = 2000


class Curves:
    """Each has `pieces` of equal width. Its weights are how much it rises in each of them."""

    def __init__(self, matrix: np.ndarray, pieces: int) -> None:
        sample = np.sort(matrix[:: 1 + len(matrix) // SAMPLE_ROWS], axis=0)
        self._columns = np.flatnonzero((np.diff(sample, axis=0) > 1e-6).sum(axis=0) > 1)
        self._pieces = pieces
        self._low = sample[0, self._columns]
        self._pieces_per_unit = pieces / (sample[-1, self._columns] - self._low)
        self._last_position = np.float32(pieces - 1e-3)
        # A knot's height is the sum of the rises before it, less half of them all.
        self._rises_to_heights = np.tri(pieces + 1, pieces, -1, np.float32) - 0.5
        self.width = CURVES * len(self._columns)

    def random_rises(self, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(0, 0.3 / self._pieces**0.5, (self._pieces, self.width))

    def interpolation(self, matrix: np.ndarray) -> sparse.csr_array:
        """For each cell, its share of the knots on either side."""
        count = len(self._columns)
        positions = (matrix[:, self._columns] - self._low) * self._pieces_per_unit
        positions = positions.clip(0, self._last_position)
        pieces = np.floor(positions)
        share_after = (positions - pieces).ravel()
        before = (pieces.astype(np.int32) * count + np.arange(count, dtype=np.int32)).ravel()
        return sparse.csr_array(
            (
                np.column_stack([1 - share_after, share_after]).ravel(),
                np.column_stack([before, before + count]).ravel(),
                np.arange(0, 2 * len(before) + 1, 2, dtype=np.int32),
            ),
            (len(before), (self._pieces + 1) * count),
        )

    def values(self, interpolation: sparse.csr_array, rises: np.ndarray) -> np.ndarray:
        return (interpolation @ self._heights(rises)).reshape(-1, self.width)

    def gradient(self, interpolation: sparse.csr_array, by_values: np.ndarray) -> np.ndarray:
        by_heights = interpolation.T @ by_values.reshape(-1, CURVES)
        return self._rises_to_heights.T @ by_heights.reshape(-1, self.width)

    def write(self, graph: Graph, matrix: str, rises: np.ndarray) -> str:
        count = len(self._columns)
        moved = graph.op("Sub", graph.columns(matrix, self._columns), self._low)
        positions = graph.op("Mul", moved, self._pieces_per_unit)
        positions = graph.op("Clip", positions, np.float32(0), self._last_position)
        pieces = graph.op("Floor", positions)
        before = graph.op("Mul", graph.cast(pieces, np.int64), np.int64(count))
        before = graph.op("Add", before, np.arange(count))

        def at_each_cell(table: np.ndarray) -> str:
            rows = graph.op("Gather", table.reshape(-1, CURVES), before)
            return graph.op("Flatten", rows)

        shares = graph.columns(graph.op("Sub", positions, pieces), np.arange(count).repeat(CURVES))
        risen = graph.op("Mul", shares, at_each_cell(rises))
        return graph.op("Add", at_each_cell(self._heights(rises)), risen)

    def _heights(self, rises: np.ndarray) -> np.ndarray:
        """A row for each knot of each number."""
        return (self._rises_to_heights @ rises).reshape(-1, CURVES)
