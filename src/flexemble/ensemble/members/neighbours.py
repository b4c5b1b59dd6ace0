"""Distances and near neighbours."""

import numpy as np

BLOCK_ROWS = 3000  # Neighbours are sought within random blocks, so that the cost stays linear.


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = first @ (-2 * second.T)
    squares += (first**2).sum(axis=1)[:, None]
    squares += (second**2).sum(axis=1)
    return np.maximum(squares, 0, out=squares)


def near_rows(
    points: np.ndarray, anchors: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `anchors` random rows, and for each, up to `count` other rows near it."""
    order = rng.permutation(len(points))
    blocks = np.array_split(order, 1 + len(order) // BLOCK_ROWS)
    count = max(1, min(count, len(blocks[-1]) - 1))
    chosen, near = [], []
    for block in blocks[:anchors]:
        asked = block[: -(-anchors // len(blocks))]
        squares = squared_distances(points[asked], points[block])
        np.fill_diagonal(squares, np.inf)
        chosen.append(asked)
        near.append(block[np.argpartition(squares, count - 1)[:, :count]])
    return np.concatenate(chosen), np.concatenate(near)
