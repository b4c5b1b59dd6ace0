"""Numbering the combinations of some columns' values, so that each can have an entry in a table."""

import numpy as np

from ..onnx.graph import Graph

_MISSING = np.finfo(np.float32).min  # A missing cell is a value like any other here.


class Key:
    """The combinations that at least `least_rows` training rows have, numbered from 0.

    Any other combination has the next number, `count`. Without columns, every row has number 0.
    """

    def __init__(self, features: np.ndarray, columns: tuple[int, ...], least_rows: int = 1) -> None:
        self.columns = columns
        self._values = []
        combined = np.zeros(len(features), np.int64)
        is_listed = np.ones(len(features), bool)
        for column in columns:
            filled = (
                np.nan_to_num(features[:, column], nan=float(_MISSING)) + 0
            )  # No negative zero.
            values, codes, rows = np.unique(filled, return_inverse=True, return_counts=True)
            # A rarer value is in no combination that is kept, so it is not saved either.
            codes = _numbers_among(rows >= least_rows)[codes]
            values = values[rows >= least_rows]
            is_listed &= codes < len(values)
            self._values.append(values)
            combined = combined * (len(values) + 1) + codes
        combinations, codes = np.unique(combined, return_inverse=True)
        is_kept = np.bincount(codes, is_listed) >= least_rows
        self._combinations = combinations[is_kept]
        self.count = len(self._combinations)
        self.training = _numbers_among(is_kept)[codes]

    def write(self, graph: Graph) -> str:
        """Each row's number, as an int64 column."""
        combined = None
        for column, values in zip(self.columns, self._values, strict=True):
            cells = graph.columns(graph.features, [column])
            filled = graph.op("Where", graph.op("IsNaN", cells), _MISSING, cells)
            codes = graph.positions(graph.op("Add", filled, np.float32(0)), values)
            if combined is not None:
                codes = graph.op("Add", graph.op("Mul", combined, np.int64(len(values) + 1)), codes)
            combined = codes
        assert combined is not None
        if len(self.columns) == 1 and self.count == len(self._values[0]):
            return combined
        return graph.positions(combined, self._combinations)


def _numbers_among(is_kept: np.ndarray) -> np.ndarray:
    """Counts those that are kept from 0, and gives all others the next number."""
    return np.where(is_kept, np.cumsum(is_kept) - 1, is_kept.sum())
