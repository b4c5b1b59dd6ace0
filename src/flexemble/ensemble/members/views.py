"""Members' preprocessing, fitted on a fold's training rows.

A view exists only as an ONNX graph, which training runs too: saved models cannot drift from it.
"""

import warnings
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ...export.graph import Graph
from ...problem.problem import Rows
from ...runtime.member import Member
from .pairs import Pairs, find_pairs

ONE_HOT_LEVELS = 24
PRIOR_ROWS = 10  # A level's mean target is pulled towards the overall mean by this many rows.
CROSS_FIT_BELOW = 40  # Rows per level, under which a row's own target would show in its code.
STATISTICS_ROWS = 20_000
MOST_RAMPS = 1200  # Over all columns, so a wide table gets fewer for each.


class View(ABC):
    rows: Rows

    @abstractmethod
    def write(self, graph: Graph) -> str: ...

    @cached_property
    def member(self) -> Member:
        graph = Graph(len(self.rows.levels))
        return Member(graph.finish(self.write(graph)))

    def transform(self, rows: Rows) -> np.ndarray:
        return rows.cached(self, lambda: self.member.predict(rows.features))


class FlatView(View):
    """For trees. Numbers keep their place, and a category's mean target takes its place.

    Further columns follow: more directions of the class means, one-hot levels, and pairs.
    """

    def __init__(self, rows: Rows, one_hot: bool, pairs: int) -> None:
        self.rows = rows
        self._categories = [column for column, levels in enumerate(rows.levels) if levels > 2]
        self._tables = {c: self._table(c, one_hot, slice(None)) for c in self._categories}
        self._pairs = Pairs()
        if pairs:
            plain = flat_view(rows)
            self._pairs = rows.cached("pairs", lambda: find_pairs(rows, plain.training)).best(pairs)
        self._one_hot = one_hot

    @cached_property
    def _signal(self) -> np.ndarray:
        """The centred target; for many classes, its three main directions."""
        centred = self.rows.ideal - self.rows.prior
        if self.rows.margins == 1:
            return centred[:, -1:]
        directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
        return centred @ directions[:, : min(3, self.rows.classes - 1)]

    def _codes(self, column: int) -> np.ndarray:
        return np.nan_to_num(self.rows.features[:, column], nan=self.rows.levels[column]).astype(
            int
        )

    def _table(self, column: int, one_hot: bool, subset: slice | np.ndarray) -> np.ndarray:
        codes, size = self._codes(column)[subset], self.rows.levels[column] + 1
        weights = self.rows.weights[subset]
        totals = np.bincount(codes, weights, size)
        sums = [np.bincount(codes, weights * signal, size) for signal in self._signal[subset].T]
        table = np.column_stack(sums) / (totals + PRIOR_ROWS)[:, None]
        if one_hot:
            common = np.argsort(-totals, kind="stable")[: min(ONE_HOT_LEVELS, np.sum(totals > 0))]
            table = np.column_stack([table, np.arange(size)[:, None] == common])
        return table.astype(np.float32)

    def write(self, graph: Graph) -> str:
        lookups = [graph.lookup(column, table) for column, table in self._tables.items()]
        joined = graph.join(graph.features, *lookups, *self._pairs.write(graph))
        return graph.columns(joined, self._order) if lookups else joined

    @cached_property
    def _sources(self) -> np.ndarray:
        """Where each category's columns start among the joined ones, and where the pairs do."""
        return np.cumsum([len(self.rows.levels), *(t.shape[1] for t in self._tables.values())])

    @cached_property
    def _order(self) -> np.ndarray:
        order = np.arange(self._sources[-1] + len(self._pairs))
        order[self._categories] = self._sources[:-1]
        return np.delete(order, self._sources[:-1])

    @cached_property
    def training(self) -> np.ndarray:
        """The view of the training rows, where rare levels are coded by other rows' targets."""
        if not self._categories and not self._pairs:
            return self.rows.features
        matrix = self.member.predict(self.rows.features)
        parts = np.random.default_rng(0).integers(5, size=len(matrix))
        for column, source in zip(self._categories, self._sources, strict=False):
            codes = self._codes(column)
            if np.mean(np.bincount(codes)[codes] < CROSS_FIT_BELOW) < 0.05:
                continue
            places = np.flatnonzero(np.isin(self._order - source, range(self._signal.shape[1])))
            for part in range(5):
                table, held = self._table(column, False, parts != part), parts == part
                matrix[np.ix_(held, places)] = table[codes[held]]
        return matrix


class DenseView(View):
    """For smooth models: no missing values, and comparable scales.

    The mode is "linear" (standardised), "robust" (with outliers drawn in), "quantile", "both" of
    those two, or "hinges" (robust, plus a ramp between neighbouring quantiles: a linear spline).
    """

    def __init__(self, rows: Rows, mode: str, pairs: int, knots: int) -> None:
        self.rows, self._mode = rows, mode
        self._flat = flat_view(rows, True, pairs)
        sample = self._flat.training[:: 1 + len(rows) // STATISTICS_ROWS]
        self._gappy = np.flatnonzero(np.isnan(sample).any(axis=0))
        with warnings.catch_warnings(action="ignore"):  # A column can be empty within a fold.
            self._fill = np.nan_to_num(np.nanmedian(sample, axis=0))
        sample = np.where(np.isnan(sample), self._fill, sample).astype(np.float64)
        ordered = np.sort(sample, axis=0)
        self._varied = np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) > 1)
        self._centre = sample.mean(axis=0)
        # Indicators are scaled by their range, or a rare level would dwarf everything else.
        spread = np.ptp(sample, axis=0)
        spread[self._varied] = sample[:, self._varied].std(axis=0)
        self._factor = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-30)
        ranks = np.linspace(0, len(sample) - 1, knots + 1).round().astype(int)
        edges = [np.unique(column[ranks]) for column in ordered.T[self._varied]]
        self._owners = np.repeat(self._varied, [len(cuts) - 1 for cuts in edges])
        self._starts = np.concatenate([[], *(cuts[:-1] for cuts in edges)])
        self._widths = np.concatenate([[], *(np.diff(cuts) for cuts in edges)])

    def write(self, graph: Graph) -> str:
        return self._scale(graph, self._flat.write(graph))

    def _scale(self, graph: Graph, flat: str) -> str:
        missing = graph.op("IsNaN", flat)
        filled = graph.op("Where", missing, self._fill, flat)
        scaled = _affine(graph, filled, self._centre, self._factor)
        scaled = graph.op("Clip", scaled, np.float32(-1e4), np.float32(1e4))
        if self._mode != "linear":
            squares = graph.op("Mul", graph.op("Mul", scaled, scaled), np.float32(1 / 9))
            scaled = graph.op(
                "Div", scaled, graph.op("Sqrt", graph.op("Add", squares, np.float32(1)))
            )
        parts = [scaled]
        if self._mode in ("quantile", "hinges", "both") and len(self._owners):
            spread = graph.columns(filled, self._owners)
            ramps = _affine(graph, spread, self._starts, 1 / np.maximum(self._widths, 1e-30))
            ramps = graph.op("Clip", ramps, np.float32(0), np.float32(1))
            ramps = graph.op("Sub", ramps, np.float32(0.5))
            parts = (
                [scaled, ramps] if self._mode == "hinges" else [self._ranks(graph, scaled, ramps)]
            )
            if self._mode == "both":
                parts.append(graph.columns(scaled, self._varied))
        if len(self._gappy):
            parts.append(graph.columns(graph.cast(missing, np.float32), self._gappy))
        return graph.join(*parts)

    def _ranks(self, graph: Graph, scaled: str, ramps: str) -> str:
        """Mostly each column's mean ramp, which is its rank: a difference of running sums."""
        counts = np.bincount(self._owners, minlength=len(self._fill))
        padded = graph.op("Pad", ramps, np.array([0, 1, 0, 0], dtype=np.int64))
        sums = graph.op("CumSum", graph.cast(padded, np.float64), np.int64(1))
        ends, starts = (graph.columns(sums, counts.cumsum() - back) for back in (0, counts))
        means = graph.op("Mul", graph.op("Sub", ends, starts), 3 / np.maximum(counts, 1))
        ranks, kept = graph.cast(means, np.float32), np.where(counts, 0.15, 1).astype(np.float32)
        return graph.op("Add", ranks, graph.op("Mul", scaled, kept))

    @cached_property
    def training(self) -> np.ndarray:
        graph = Graph(len(self._fill))
        return Member(graph.finish(self._scale(graph, graph.features))).predict(self._flat.training)


def _affine(graph: Graph, value: str, origin: np.ndarray, factor: np.ndarray) -> str:
    moved = graph.op("Sub", value, origin.astype(np.float32))
    return graph.op("Mul", moved, factor.astype(np.float32))


def flat_view(rows: Rows, one_hot: bool = False, pairs: int = 0) -> FlatView:
    one_hot = one_hot and max(rows.levels) > 2
    return rows.cached(("flat", one_hot, pairs), lambda: FlatView(rows, one_hot, pairs))


def dense_view(rows: Rows, mode: str, pairs: int = 0, knots: int = 12) -> DenseView:
    knots = int(np.clip(MOST_RAMPS // len(rows.levels), 1, knots))
    return rows.cached((mode, pairs, knots), lambda: DenseView(rows, mode, pairs, knots))


def view_for(rows: Rows, params: dict) -> FlatView | DenseView:
    """The view that a member's parameters ask for."""
    if "view" in params:
        return dense_view(rows, params["view"], params.get("pairs", 0), params.get("knots", 12))
    return flat_view(rows, params.get("one_hot", False), params.get("pairs", 0))
