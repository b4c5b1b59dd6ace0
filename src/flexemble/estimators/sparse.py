"""A SciPy sparse matrix as dense columns, within a bound on the memory."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..tables.limits import MAX_COLUMNS

MOST_CELLS = 50_000_000  # 400 MB of numbers, of which training makes a few copies.
LEAST_COLUMNS = 300  # However long the matrix. It is then as large as a dense table could be.


def fullest_columns(matrix: Any) -> np.ndarray:
    """The positions of all columns or, if they are too many, of those with the most entries."""
    rows, columns = matrix.shape
    count = int(np.clip(MOST_CELLS // rows, LEAST_COLUMNS, MAX_COLUMNS))
    if columns > count:
        warnings.warn(
            f"Only the {count:,} fullest of the sparse matrix's {columns:,} columns are used. "
            "Give texts and ids as they are, in a data frame, and nothing is lost.",
            stacklevel=4,
        )
    entries = np.bincount(matrix.nonzero()[1], minlength=columns)
    return np.sort(np.argsort(-entries, kind="stable")[:count])


def batches(matrix: Any, columns: int) -> Iterator[Any]:
    """Runs of rows, each of which is within the bound once so many of its columns are dense."""
    rows = max(MOST_CELLS // columns, 1)
    return (matrix[start : start + rows] for start in range(0, matrix.shape[0], rows))
