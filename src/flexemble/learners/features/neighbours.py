"""Distances, near neighbours, and points made up from them."""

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
    anchors_per_block = int(np.ceil(anchors / len(blocks)))
    chosen = []
    near = []
    for block in blocks[:anchors]:
        asked = block[:anchors_per_block]
        squares = squared_distances(points[asked], points[block])
        np.fill_diagonal(squares, np.inf)
        chosen.append(asked)
        near.append(block[np.argpartition(squares, count - 1)[:, :count]])
    return np.concatenate(chosen), np.concatenate(near)


def made_up_centres(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each is a random mixture of a row and two near it, with noise added, and so is no row."""
    rng = np.random.default_rng(seed)
    anchors, near = near_rows(points, count, 6, rng)
    trios = np.column_stack([anchors, rng.permuted(near, axis=1)[:, :2]])
    shares = rng.dirichlet([8, 3, 3][: trios.shape[1]], len(trios))  # Mostly the anchor.
    centres = np.einsum("ct,ctd->cd", shares, points[trios])
    return centres + rng.normal(size=centres.shape) * 0.03 * points.std(axis=0)
