"""Predicting many rows: on every core, and in an order in which trees run faster."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .member import CHUNK_ROWS, available_cores

THREAD_ROWS = 4 * CHUNK_ROWS  # What a thread takes at a time.
KEY_BITS = 32
SAMPLE_ROWS = 256


def in_batches(
    predict: Callable[[np.ndarray], np.ndarray], features: np.ndarray, width: int
) -> np.ndarray:
    """What `predict` gives for these rows: (rows, width)."""
    if len(features) == 0:
        return np.empty((0, width))
    if len(features) <= CHUNK_ROWS:
        return predict(features)
    cores = available_cores()
    order = _similar_rows_together(features)
    outputs = np.empty((len(features), width))

    def fill(rows: np.ndarray) -> None:
        outputs[rows] = predict(features.take(rows, axis=0))

    with ThreadPoolExecutor(cores) as threads:
        list(threads.map(fill, np.array_split(order, max(cores, len(order) // THREAD_ROWS))))
    return outputs


def _similar_rows_together(features: np.ndarray) -> np.ndarray:
    """Row positions, by which half of each column they lie in, and then by which quarter.

    A tree's time goes mostly to branches that the processor guesses wrongly. Where neighbouring
    rows are alike they take the same branches, and a large batch needs about a third less time.
    """
    columns = np.ascontiguousarray(features[:, :KEY_BITS].T)
    sample = np.sort(columns[:, :: 1 + len(features) // SAMPLE_ROWS])
    lower, middle, upper = (sample[:, sample.shape[1] * k // 4, None] for k in (1, 2, 3))
    bits = [*(columns > middle), *((columns > lower) ^ (columns > upper))]
    keys = np.zeros(len(features), np.uint32)
    for bit in bits[:KEY_BITS]:
        keys = 2 * keys + bit
    return np.argsort(keys)
