"""The features for smooth models: no missing values, and comparable scales."""

import warnings

import numpy as np

from ...runtime.member import Member
from ..onnx.graph import Graph
from .tree_view import TreeView
from .view import View

STATISTICS_ROWS = 20_000
MOST_DEVIATIONS = 1e4  # Keeps squares finite in float32.
ROBUST_DEVIATIONS = 3  # What the robust scaling draws every value within.
RANK_RANGE = 3  # Gives a uniform rank about the spread of a standardised column.
VALUE_IN_RANK = 0.15  # A little of the value stays, so that ranks go on past the training range.


class DenseView(View):
    """The mode is one of:

    - "linear": standardised;
    - "robust": with outliers drawn in;
    - "quantile": ranks;
    - "both": ranks and robust values;
    - "hinges": robust values, and a ramp between neighbouring quantiles, which makes a spline.
    """

    def __init__(self, source: TreeView, mode: str, knots: int) -> None:
        super().__init__(source.rows)
        self._source = source
        self._mode = mode
        sample = source.training[:: 1 + len(self.rows) // STATISTICS_ROWS]
        self._with_gaps = np.flatnonzero(np.isnan(sample).any(axis=0))
        with warnings.catch_warnings(action="ignore"):  # A column can be empty within a fold.
            self._medians = np.nan_to_num(np.nanmedian(sample, axis=0))
        sample = np.where(np.isnan(sample), self._medians, sample).astype(np.float64)
        ordered = np.sort(sample, axis=0)
        steps = (np.diff(ordered, axis=0) > 0).sum(axis=0)
        self._continuous = np.flatnonzero(steps > 1)
        self._indicators = np.flatnonzero(steps <= 1)

        self._centre = sample.mean(axis=0)
        # Indicators are scaled by their range, or a rare level would dwarf everything else.
        spread = np.ptp(sample, axis=0)
        spread[self._continuous] = sample[:, self._continuous].std(axis=0)
        self._factor = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-30)

        ranks = np.linspace(0, len(sample) - 1, knots + 1).round().astype(int)
        edges = [np.unique(column[ranks]) for column in ordered.T[self._continuous]]
        self._ramp_columns = np.repeat(self._continuous, [len(cuts) - 1 for cuts in edges])
        self._ramp_starts = np.concatenate([[], *(cuts[:-1] for cuts in edges)])
        widths = np.concatenate([[], *(np.diff(cuts) for cuts in edges)])
        self._ramp_slopes = 1 / np.maximum(widths, 1e-30)

    @property
    def directions(self) -> tuple[int, ...]:
        """For the modes that linear models use, in which each column rises with its source."""
        sources = self._source.directions
        ramps = [sources[column] for column in self._ramp_columns] if self._mode == "hinges" else []
        return (*sources, *ramps, *[0] * len(self._with_gaps))

    def write(self, graph: Graph) -> str:
        return self._write_on(graph, self._source.write(graph))

    def _training(self) -> np.ndarray:
        graph = Graph(len(self._medians))
        scaling = Member(graph.finish(self._write_on(graph, graph.features)))
        return scaling.predict(self._source.training)

    def _write_on(self, graph: Graph, source: str) -> str:
        missing = graph.op("IsNaN", source)
        filled = graph.op("Where", missing, self._medians, source)
        scaled = self._scaled(graph, filled)
        if self._mode in ("linear", "robust") or not len(self._ramp_columns):
            parts = [scaled]
        elif self._mode == "hinges":
            parts = [scaled, self._ramps(graph, filled)]
        else:
            values = graph.columns(scaled, self._continuous)
            kept = graph.op("Mul", values, np.float32(VALUE_IN_RANK))
            parts = [graph.op("Add", self._ranks(graph, filled), kept)]
            if len(self._indicators):
                parts.append(graph.columns(scaled, self._indicators))
            if self._mode == "both":
                parts.append(values)
        if len(self._with_gaps):
            parts.append(graph.columns(graph.cast(missing, np.float32), self._with_gaps))
        return graph.join(*parts)

    def _scaled(self, graph: Graph, filled: str) -> str:
        scaled = _affine(graph, filled, self._centre, self._factor)
        scaled = graph.op("Clip", scaled, np.float32(-MOST_DEVIATIONS), np.float32(MOST_DEVIATIONS))
        if self._mode == "linear":
            return scaled
        squares = graph.op("Mul", scaled, scaled)
        squares = graph.op("Mul", squares, np.float32(1 / ROBUST_DEVIATIONS**2))
        return graph.op("Div", scaled, graph.op("Sqrt", graph.op("Add", squares, np.float32(1))))

    def _ramps(self, graph: Graph, filled: str) -> str:
        """Each goes from −½ to ½ between two knots."""
        values = graph.columns(filled, self._ramp_columns)
        ramps = _unit_ramps(graph, values, self._ramp_starts, self._ramp_slopes)
        return graph.op("Sub", ramps, np.float32(0.5))

    def _ranks(self, graph: Graph, filled: str) -> str:
        """Of the continuous columns. A column's rank is the mean of its ramps.

        They are laid out knot after knot, since ONNX Runtime picks single columns slowly.
        """
        columns = np.searchsorted(self._continuous, self._ramp_columns)
        counts = np.bincount(columns)
        knots = np.arange(len(columns)) - np.searchsorted(columns, columns)
        starts, slopes = np.zeros((2, counts.max(), len(counts)))  # A spare ramp stays at zero.
        starts[knots, columns] = self._ramp_starts
        slopes[knots, columns] = self._ramp_slopes
        values = graph.join(*[graph.columns(filled, self._continuous)] * len(starts))
        ramps = _unit_ramps(graph, values, starts.ravel(), slopes.ravel())
        by_knot = graph.op("Reshape", ramps, np.array([0, *starts.shape]))
        sums = graph.op("ReduceSum", by_knot, np.array([1]), keepdims=0)
        return _affine(graph, sums, counts / 2, RANK_RANGE / counts)


def _unit_ramps(graph: Graph, values: str, starts: np.ndarray, slopes: np.ndarray) -> str:
    return graph.op("Clip", _affine(graph, values, starts, slopes), np.float32(0), np.float32(1))


def _affine(graph: Graph, value: str, origin: np.ndarray, factor: np.ndarray) -> str:
    moved = graph.op("Sub", value, origin.astype(np.float32))
    return graph.op("Mul", moved, factor.astype(np.float32))
