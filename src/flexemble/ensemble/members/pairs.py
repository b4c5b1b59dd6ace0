"""Sums, differences and ratios of two columns: what axis-aligned splits are slowest to learn."""

from dataclasses import dataclass
from itertools import combinations

import lightgbm
import numpy as np

from ...export.graph import Graph
from ...problem.problem import Rows
from ...runtime.member import Member

SCREENED_ROWS = 4000
PAIRED_COLUMNS = 8


@dataclass(frozen=True)
class Pairs:
    """Each is (first, second, factor): `first + factor * second`, or, without one, a ratio."""

    terms: tuple[tuple[int, int, float | None], ...] = ()

    def __len__(self) -> int:
        return len(self.terms)

    def best(self, count: int) -> "Pairs":
        return Pairs(self.terms[:count])

    def write(self, graph: Graph) -> list[str]:
        if not self.terms:
            return []
        firsts, seconds, factors = zip(*self.terms, strict=True)
        first, second = (graph.columns(graph.features, side) for side in (firsts, seconds))
        scaled = graph.op("Mul", second, np.array([f or 0 for f in factors], np.float32))
        ratios = graph.op("Div", first, graph.op("Max", second, np.float32(1e-12)))
        is_ratio = np.array([factor is None for factor in factors])
        paired = graph.op("Where", is_ratio, ratios, graph.op("Add", first, scaled))
        # Max and Clip may swallow a missing value, so it is put back.
        missing = graph.op("Or", graph.op("IsNaN", first), graph.op("IsNaN", second))
        bounded = graph.op("Clip", paired, np.float32(-1e18), np.float32(1e18))
        return [graph.op("Where", missing, np.float32(np.nan), bounded)]


def find_pairs(rows: Rows, flat: np.ndarray) -> Pairs:
    """Pairs of the most useful numbers, best first by their gain in a small booster."""
    step = 1 + len(rows) // SCREENED_ROWS
    rows, flat = rows.take(np.arange(0, len(rows), step)), flat[::step]
    numbers = [
        column
        for column, levels in enumerate(rows.levels)
        if not levels and len(np.unique(flat[:, column])) > 3
    ]
    if len(numbers) > PAIRED_COLUMNS:
        numbers = np.array(numbers)[np.argsort(-_gains(rows, flat)[numbers])].tolist()
    terms: list[tuple[int, int, float | None]] = []
    for first, second in combinations(numbers[:PAIRED_COLUMNS], 2):
        factor = float(
            np.nanstd(flat[:, first], dtype=float) / np.nanstd(flat[:, second], dtype=float)
        )
        terms += [(first, second, factor), (first, second, -factor)]
        lows = np.nanmin(flat[:, first]), np.nanmin(flat[:, second])
        if min(lows) >= 0 and max(lows) > 0:
            terms.append((first, second, None) if lows[1] > 0 else (second, first, None))
    if not terms:
        return Pairs()
    graph = Graph(len(rows.levels))
    paired = Member(graph.finish(*Pairs(tuple(terms)).write(graph))).predict(rows.features)
    gains = _gains(rows, np.column_stack([flat, paired]))[flat.shape[1] :]
    return Pairs(tuple(terms[index] for index in np.argsort(-gains) if gains[index] > 0))


def _gains(rows: Rows, matrix: np.ndarray) -> np.ndarray:
    settings = {
        **lightgbm_settings(rows),
        "learning_rate": 0.25,
        "num_leaves": 12,
        "min_data_in_leaf": 8,
        "max_bin": 31,
        "feature_fraction": 0.5,
    }
    data = lightgbm.Dataset(matrix, rows.y, weight=rows.sample_weight)
    return lightgbm.train(settings, data, max(8, 30 // rows.margins)).feature_importance("gain")


def lightgbm_settings(rows: Rows) -> dict:
    objective = {0: "l2", 2: "binary"}.get(rows.classes, "multiclass")
    fixed = {"num_threads": 1, "verbosity": -1, "force_col_wise": True, "metric": "none"}
    return {"objective": objective, "num_class": rows.margins, **fixed}
