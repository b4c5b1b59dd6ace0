"""Effects in time: a table with a row for each entity and a column for each knot of an axis."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..features.keys import Key
from ..onnx.graph import Graph
from .axes import Axis


@dataclass(frozen=True, eq=False)
class Effect:
    key: Key
    axis: Axis
    smoothing: float  # The penalty on changes along the axis.
    shrinkage: float  # The penalty on the values themselves, counted in rows.

    @property
    def size(self) -> int:
        return self.key.count * len(self.axis)

    def design(self, times: np.ndarray) -> sparse.csr_array:
        """(rows, size): how much of each value goes into each training row."""
        positions = self.axis.positions(times)
        before = np.floor(positions).astype(int)
        share_after = positions - before
        knots = np.column_stack([before, before + 1]) % len(self.axis)
        columns = self.key.training[:, None] * len(self.axis) + knots
        shares = np.column_stack([1 - share_after, share_after])
        starts = np.arange(0, 2 * len(times) + 1, 2)
        return sparse.csr_array((shares.ravel(), columns.ravel(), starts), (len(times), self.size))

    def penalty(self) -> sparse.csr_array:
        own = self.smoothing * self.axis.roughness() + self.shrinkage * sparse.eye_array(
            len(self.axis)
        )
        return sparse.kron(sparse.eye_array(self.key.count), own, format="csr")


@dataclass(frozen=True, eq=False)
class FittedEffect:
    key: Key
    axis: Axis
    values: np.ndarray  # (entities, knots)

    def write(self, graph: Graph, positions: str, entities: str | None) -> str:
        """`entities` is each row's number under the key. An unknown entity's effect is zero."""
        # The first knot again, and once more in case rounding reaches the season's very end.
        table = np.hstack([self.values, self.values[:, :1], self.values[:, :1]])
        table = np.vstack([table, np.zeros(table.shape[1])]).astype(np.float32)
        before = graph.op("Floor", positions)
        index = graph.cast(before, np.int64)
        if entities is not None:
            index = graph.op("Add", graph.op("Mul", entities, np.int64(table.shape[1])), index)
        both = graph.op("Gather", table.ravel(), graph.op("Add", index, np.array([0, 1], np.int64)))
        # One less the share for the knot before, and the share for the knot after.
        share_after = graph.op("Sub", positions, before)
        shares = graph.dense(share_after, np.array([[-1, 1]], np.float32), np.array([1, 0]))
        return graph.op("ReduceSum", graph.op("Mul", both, shares), np.array([1], np.int64))
