"""Keys whose parts are categories, whole numbers, or numbers cut into equal steps."""

from typing import NamedTuple

import numpy as np

from ..onnx.graph import Graph
from .keys import Key

LEAST_ROWS = 2  # The effect of a value that one row has would give that row's target away.


class Cut(NamedTuple):
    """A feature, counted in whole steps. By default it is taken as it is."""

    feature: int
    origin: float = 0.0
    step: float = 1.0

    def of(self, features: np.ndarray) -> np.ndarray:
        moved = features[:, self.feature] - np.float32(self.origin)
        return np.floor(moved / np.float32(self.step))


class GridKey:
    """Numbers the cells of a grid that training rows fall in, as `Key` does."""

    def __init__(self, features: np.ndarray, cuts: tuple[Cut, ...]) -> None:
        self.cuts = cuts
        self.features = tuple(cut.feature for cut in cuts)
        steps = np.column_stack([cut.of(features) for cut in cuts])
        self._key = Key(steps, tuple(range(len(cuts))), LEAST_ROWS)
        self.count = self._key.count
        self.training = self._key.training

    def write(self, graph: Graph) -> str:
        """Each row's number, as an int64 column. A graph gets its tables only once."""
        return graph.once(self, lambda: self._write(graph))

    def _write(self, graph: Graph) -> str:
        _, origins, steps = np.array(self.cuts, np.float32).T
        moved = graph.op("Sub", graph.columns(graph.features, self.features), origins)
        with graph.reading(graph.op("Floor", graph.op("Div", moved, steps)), len(self.cuts)):
            return self._key.write(graph)
