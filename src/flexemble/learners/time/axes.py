"""The two kinds of axis along which an effect runs: the passing of time, and a season.

An effect has a value at each knot of its axis, and is linear in between.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..onnx.graph import Graph

MOST_LEVEL_KNOTS = 40
KNOT_GROWTH = 1.12  # Of each gap over the later one. Only the recent level must be exact.
FUTURE_KNOTS = (0.25, 0.5, 1, 2, 4, 8)  # In horizons past the latest row.


@dataclass(frozen=True, eq=False)
class TimeAxis:
    knots: np.ndarray  # Ascending.

    @classmethod
    def over(cls, times: np.ndarray, finest: float) -> TimeAxis:
        span = max(np.ptp(times), finest)
        for growth in KNOT_GROWTH ** np.arange(1, 10):
            ages = np.append(0, np.cumsum(finest * growth ** np.arange(MOST_LEVEL_KNOTS)))
            if ages[-1] >= span:
                break
        ages = np.append(ages[ages < span - finest / 2], span)
        return cls(times.max() - ages[::-1])

    def __len__(self) -> int:
        return len(self.knots)

    def positions(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self.knots, np.arange(len(self)))

    def write_positions(self, graph: Graph, times: str) -> str:
        ramps = graph.op("Sub", times, self.knots[:-1].astype(np.float32))
        ramps = graph.op("Div", ramps, np.diff(self.knots).astype(np.float32))
        ramps = graph.op("Clip", ramps, np.float32(0), np.float32(1))
        return graph.op("ReduceSum", ramps, np.array([1], np.int64))

    def roughness(self) -> sparse.csr_array:
        """The penalty of a random walk: squared steps, each over its length."""
        steps = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(len(self) - 1, len(self)))
        return (steps.T @ sparse.diags_array(1 / np.diff(self.knots)) @ steps).tocsr()

    def continued(self, horizon: float) -> TimeAxis:
        return TimeAxis(np.append(self.knots, self.knots[-1] + horizon * np.array(FUTURE_KNOTS)))


@dataclass(frozen=True)
class SeasonAxis:
    length: float
    count: int  # Of the knots, which are evenly spaced. After the last comes the first again.

    def __len__(self) -> int:
        return self.count

    def positions(self, times: np.ndarray) -> np.ndarray:
        return times / self.length % 1 * self.count

    def write_positions(self, graph: Graph, times: str) -> str:
        share = graph.fraction(graph.op("Div", times, np.float32(self.length)))
        return graph.op("Mul", share, np.float32(self.count))

    def roughness(self) -> sparse.csr_array:
        steps = np.roll(np.eye(self.count), 1, axis=1) - np.eye(self.count)
        return sparse.csr_array(steps.T @ steps)


Axis = TimeAxis | SeasonAxis
