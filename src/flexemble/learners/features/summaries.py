"""Each row's mean, spread and extremes over numbers that move together, as repeated readings do."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...problem.rows import Rows
from ...runtime.member import Member
from ..onnx.graph import Graph
from .pairs import SCREENED_ROWS, useful_numbers
from .screening import feature_gains

COMPARED_NUMBERS = 120
LEAST_CORRELATION = 0.6  # With the one that leads their set.
LEAST_NUMBERS = 4
MOST_SETS = 6
MOST_DEVIATIONS = 4  # Or one outlier would be the whole summary.
LEAST_GAIN_SHARE = 0.02  # Of a small booster's, that a set's summaries must earn.
STATISTICS = 4


@dataclass(frozen=True, eq=False)
class Summary:
    """Of some standardised numbers. A missing one counts as its column's mean."""

    numbers: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray

    def write(self, graph: Graph) -> str:
        moved = graph.op("Sub", graph.columns(graph.features, self.numbers), self.centres)
        known = graph.op("Where", graph.op("IsNaN", moved), np.float32(0), moved)
        bound = np.float32(MOST_DEVIATIONS)
        values = graph.op("Clip", graph.op("Div", known, self.spreads), -bound, bound)
        values = graph.cast(values, np.float64)  # So that no split rests on the order of a sum.
        across = np.array([1])
        mean = graph.op("ReduceMean", values, across)
        spread = graph.op("ReduceL2", graph.op("Sub", values, mean), across)
        extremes = (graph.op(kind, values, across) for kind in ("ReduceMin", "ReduceMax"))
        return graph.cast(graph.join(mean, spread, *extremes), np.float32)


def find_summaries(rows: Rows, matrix: np.ndarray) -> list[Summary]:
    """Those that a small booster uses. `matrix` is the trees' view of the rows."""
    step = 1 + len(rows) // SCREENED_ROWS
    rows = rows.take(np.arange(0, len(rows), step))
    matrix = matrix[::step]
    numbers = np.array(useful_numbers(rows, matrix, COMPARED_NUMBERS), int)
    if len(numbers) < LEAST_NUMBERS:
        return []
    columns = matrix[:, numbers]
    centres = np.nanmean(columns, axis=0, dtype=float).astype(np.float32)
    spreads = np.nanstd(columns, axis=0, dtype=float).astype(np.float32).clip(min=1e-30)
    values = np.nan_to_num((columns - centres) / spreads).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    summaries = [Summary(numbers[own], centres[own], spreads[own]) for own in _sets(values)]
    if not summaries:
        return []
    graph = Graph(rows.feature_count)
    written = graph.finish(graph.join(*(summary.write(graph) for summary in summaries)))
    gains = feature_gains(rows, np.column_stack([matrix, Member(written).predict(rows.features)]))
    earned = gains[matrix.shape[1] :].reshape(-1, STATISTICS).sum(axis=1)
    return list(compress(summaries, earned > LEAST_GAIN_SHARE * gains.sum()))


def _sets(values: np.ndarray) -> list[np.ndarray]:
    """Positions of columns, the largest set first. No column is in two."""
    are_alike = np.corrcoef(values.T) > LEAST_CORRELATION
    sets: list[np.ndarray] = []
    while len(sets) < MOST_SETS:
        largest = np.flatnonzero(are_alike[are_alike.sum(axis=1).argmax()])
        if len(largest) < LEAST_NUMBERS:
            break
        sets.append(largest)
        are_alike[largest] = are_alike[:, largest] = False
    return sets
