"""Sums, differences and ratios of two columns: what axis-aligned splits are slowest to learn."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...problem.rows import Rows
from ...runtime.member import Member
from ..onnx.graph import Graph
from .screening import feature_gains

SCREENED_ROWS = 4000
PAIRED_COLUMNS = 8  # Their 28 pairs give up to 84 terms, which a small booster can still rank.
LEAST_DISTINCT = 4  # A column with fewer values is a switch, and trees combine those well.


class Pair(NamedTuple):
    """`first + factor * second` or, without a factor, their product or `first / second`."""

    first: int
    second: int
    factor: float | None = None
    is_product: bool = False


def write_pairs(graph: Graph, pairs: Sequence[Pair]) -> str:
    first = graph.columns(graph.features, [pair.first for pair in pairs])
    second = graph.columns(graph.features, [pair.second for pair in pairs])
    factors = np.array([pair.factor or 0 for pair in pairs], np.float32)
    sums = graph.op("Add", first, graph.op("Mul", second, factors))
    ratios = graph.op("Div", first, graph.op("Max", second, np.float32(1e-12)))
    is_ratio = np.array([pair.factor is None for pair in pairs])
    paired = graph.op("Where", is_ratio, ratios, sums)
    if (is_product := np.array([pair.is_product for pair in pairs])).any():
        paired = graph.op("Where", is_product, graph.op("Mul", first, second), paired)
    bounded = graph.op("Clip", paired, np.float32(-1e18), np.float32(1e18))
    # Max and Clip may swallow a missing value, so it is put back.
    missing = graph.op("Or", graph.op("IsNaN", first), graph.op("IsNaN", second))
    return graph.op("Where", missing, np.float32(np.nan), bounded)


def find_pairs(rows: Rows, matrix: np.ndarray) -> list[Pair]:
    """Pairs of the most useful numbers, best first. `matrix` is the trees' view of the rows."""
    step = 1 + len(rows) // SCREENED_ROWS
    rows = rows.take(np.arange(0, len(rows), step))
    matrix = matrix[::step]
    pairs = [
        pair
        for first, second in combinations(useful_numbers(rows, matrix, PAIRED_COLUMNS), 2)
        for pair in pairs_of(matrix, first, second)
    ]
    if not pairs:
        return []
    graph = Graph(rows.feature_count)
    paired = Member(graph.finish(write_pairs(graph, pairs))).predict(rows.features)
    gains = feature_gains(rows, np.column_stack([matrix, paired]))[matrix.shape[1] :]
    return [pairs[index] for index in np.argsort(-gains) if gains[index] > 0]


def useful_numbers(rows: Rows, matrix: np.ndarray, most: int) -> list[int]:
    numbers = [
        column
        for column, levels in enumerate(rows.levels)
        if not levels
        and not rows.direction(column)
        and len(np.unique(matrix[:, column])) >= LEAST_DISTINCT
    ]
    if len(numbers) < 2:
        return numbers
    best_first = np.argsort(-feature_gains(rows, matrix)[numbers], kind="stable")
    return [numbers[index] for index in best_first[:most]]


def pairs_of(matrix: np.ndarray, first: int, second: int) -> list[Pair]:
    firsts = matrix[:, first]
    seconds = matrix[:, second]
    factor = float(np.nanstd(firsts, dtype=float) / np.nanstd(seconds, dtype=float))
    pairs = [Pair(first, second, factor), Pair(first, second, -factor)]
    if np.nanmin(firsts) >= 0 and np.nanmin(seconds) > 0:
        pairs.append(Pair(first, second))
    elif np.nanmin(seconds) >= 0 and np.nanmin(firsts) > 0:
        pairs.append(Pair(second, first))
    return pairs
