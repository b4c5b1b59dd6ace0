"""Two numbers whose effect is too local for trees to trace, such as latitude and longitude."""

from collections.abc import Collection
from itertools import combinations

import numpy as np
import pandas as pd

from ...problem.rows import Rows
from ..features.screening import small_booster_fit
from ..onnx.graph import Graph
from .blocks import rows_of
from .columns import fine_numbers, usual_range
from .screening import explained_share

SCREENED_ROWS = 20_000
SCREENED_CELLS = 1_000_000  # So a very wide table has too few rows to show a surface.
PAIRED_NUMBERS = 8
SCREENED_STEPS = (24, 96, 384)  # Along each side of a grid.
LEAST_SHARE = 0.02  # Of what a small booster leaves, that a pair must explain.
LEAST_ROWS_WORTH = 30

# Along each side of each grid. Every grid is shifted by its own amount, so their edges blur.
STEP_COUNTS = np.geomspace(8, 2048, 32)
SHIFTS = np.outer([0.618, 0.786], range(len(STEP_COUNTS))) % 1  # In steps, spread evenly.
AXIS_CELLS = 2**20  # Numbered along each side. Anything further out counts as missing.
MOST_ROWS = 400_000  # More would add little to the cells.
MOST_CELLS = 40_000  # The fullest. Each costs about 20 bytes of the saved model.
REACHES = np.array([0.01, 3, 15, 100])  # Each mean favours cells of about so many rows.
# These blur what a saved cell, or the difference of two, says about one row's target.
LEAST_CELL_ROWS = 3
MEAN_STEP = 0.25  # In standard deviations.


def find_surface(rows: Rows, signal: np.ndarray, ids: Collection[int] = ()) -> Surface | None:
    """The best pair of numbers, if rows that are close in both share a small booster's errors.

    Numbers that act as `ids` have effects of their own, and their order means nothing.
    """
    if len(fine_numbers(rows)) < 2:
        return None
    # Copies of a row, or rows of one group, would be each other's neighbours.
    positions = np.arange(len(rows))
    if rows.clusters is not None:
        positions = np.unique(rows.clusters, return_index=True)[1]
    most_rows = min(SCREENED_ROWS, 1 + SCREENED_CELLS // rows.feature_count)
    positions = positions[:: 1 + len(positions) // most_rows]
    sample = rows.take(positions)
    numbers = [feature for feature in fine_numbers(sample) if feature not in ids]
    if len(numbers) < 2:
        return None
    gains, residuals = small_booster_fit(sample.features, signal[positions, 0])
    numbers = sorted(numbers, key=lambda feature: -gains[feature])[:PAIRED_NUMBERS]

    def steps_of(feature: int) -> np.ndarray:
        values = sample.features[:, feature]
        low, span = usual_range(values)
        return _steps(np.outer(values - low, SCREENED_STEPS) / span)

    steps = {feature: steps_of(feature) for feature in numbers}

    def share(pair: tuple[int, int]) -> float:
        cells = steps[pair[0]] * AXIS_CELLS + steps[pair[1]]
        return max(explained_share(pd.factorize(grid)[0], residuals) for grid in cells.T)

    best = max(combinations(numbers, 2), key=share)
    is_worth_it = share(best) > max(LEAST_SHARE, LEAST_ROWS_WORTH / len(sample))
    return Surface(rows, best, signal) if is_worth_it else None


class Surface:
    """The mean target around a point, near and far, from the cells of many grids that hold it."""

    def __init__(self, rows: Rows, pair: tuple[int, int], signal: np.ndarray) -> None:
        self.pair = pair
        lows, spans = np.transpose([usual_range(rows.features[:, feature]) for feature in pair])
        self._widths = (spans[:, None] / STEP_COUNTS).astype(np.float32)  # (sides, grids)
        self._origins = (lows[:, None] - SHIFTS * self._widths).astype(np.float32)
        self._first_cells = np.arange(len(STEP_COUNTS)) * AXIS_CELLS**2

        self._sample = slice(None, None, 1 + len(rows) // MOST_ROWS)
        self._weights = rows.weights[self._sample]
        self._signal = signal[self._sample]
        first, second = (
            _steps((rows.features[self._sample, feature, None] - origins) / widths)
            for feature, origins, widths in zip(pair, self._origins, self._widths, strict=True)
        )
        codes, cells = pd.factorize((self._first_cells + first * AXIS_CELLS + second).ravel())
        counts = np.bincount(codes)
        fullest = np.argsort(-counts, kind="stable")[:MOST_CELLS]
        self._cells = np.sort(cells[fullest[counts[fullest] >= LEAST_CELL_ROWS]])
        entries = pd.Index(self._cells).get_indexer(cells)[codes].reshape(first.shape)
        self._members = rows_of(entries, entries >= 0, len(self._cells) + 1)

    def write(self, graph: Graph, subset: np.ndarray) -> str:
        """A mean for each reach and each direction of the signal, by a subset of the rows."""
        weights = self._weights * subset[self._sample]
        counts = (weights @ self._members).clip(min=1e-6)
        means = self._members.T @ (weights[:, None] * self._signal) / counts[:, None]
        step = MEAN_STEP * self._signal.std(axis=0) + 1e-30
        means = (np.round(means / step) * step).astype(np.float32)
        counts = np.where(counts < 0.5, 0, 2 ** np.round(np.log2(counts))).astype(np.float32)

        cells = self._write_cells(graph)
        # Many rows have equal means, and trees split right beside them. Sums in float32 would fall
        # on either side, by the order in which a processor adds.
        own_counts, own_means = (
            graph.cast(graph.op("Gather", table, cells), np.float64) for table in (counts, means)
        )
        # (rows, reaches, grids): a cell's say falls with the square of its rows, past the reach.
        own_counts = graph.op("Unsqueeze", own_counts, np.array([1]))
        spans = graph.op("Add", own_counts, REACHES[:, None])
        says = graph.op("Div", own_counts, graph.op("Mul", spans, graph.op("Mul", spans, spans)))
        totals = graph.op("Add", graph.op("ReduceSum", says, np.array([2])), np.float64(1e-30))
        around = graph.op("Div", graph.op("MatMul", says, own_means), totals)
        return graph.op("Flatten", graph.cast(around, np.float32))

    def _write_cells(self, graph: Graph) -> str:
        """(rows, grids): the number of each row's cell, or the last number if it is not listed."""

        def write_steps(side: int) -> str:
            values = graph.columns(graph.features, [self.pair[side]])
            moved = graph.op("Sub", values, self._origins[side])
            steps = graph.op("Floor", graph.op("Div", moved, self._widths[side]))
            is_inside = graph.op("Less", graph.op("Abs", steps), np.float32(AXIS_CELLS // 2))
            numbered = graph.op("Add", steps, np.float32(AXIS_CELLS // 2))
            return graph.cast(graph.op("Where", is_inside, numbered, np.float32(0)), np.int64)

        cells = graph.op("Mul", write_steps(0), np.int64(AXIS_CELLS))
        cells = graph.op("Add", graph.op("Add", cells, write_steps(1)), self._first_cells)
        return graph.positions(cells, self._cells)


def _steps(positions: np.ndarray) -> np.ndarray:
    """Counted from 1 along a side. A missing number has step 0."""
    steps = np.floor(positions)
    return np.where(np.abs(steps) < AXIS_CELLS // 2, steps + AXIS_CELLS // 2, 0).astype(np.int64)
