"""Symmetric trees, which ask one question a level, as comparisons and one lookup.

Values are laid out (trees, rows), so that every step runs over long, even stretches of memory.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .graph import Graph


class SymmetricTree(NamedTuple):
    """A row above a level's border sets that bit of its leaf's number. A missing cell does not."""

    features: list[int]  # From the lowest bit up.
    borders: list[float]
    leaves: np.ndarray  # (2 ** levels, outputs)


def write_symmetric_trees(graph: Graph, inputs: str, trees: Sequence[SymmetricTree]) -> str:
    """The sum of the trees, (rows, outputs). They have at most eight levels."""
    depth = max(1, *(len(tree.features) for tree in trees))
    questions = np.zeros((depth, len(trees), 2), np.float32)
    questions[:, :, 1] = np.inf  # A shallower tree's further bits stay clear.
    leaves = np.zeros((trees[0].leaves.shape[1], len(trees), 2**depth), np.float32)
    for position, tree in enumerate(trees):
        levels = len(tree.features)
        questions[:levels, position] = np.column_stack([tree.features, tree.borders])
        leaves[:, position, : 2**levels] = tree.leaves.T
    distinct, asked = np.unique(questions.reshape(-1, 2), axis=0, return_inverse=True)
    features = distinct[:, 0].astype(np.int32)
    graph.thresholds.append((features, distinct[:, 1]))

    cells = graph.op("Gather", graph.op("Transpose", inputs), features)
    answers = graph.cast(graph.op("Greater", cells, distinct[:, 1:]), np.uint8)
    highest, *lower = asked.reshape(depth, -1).astype(np.int32)[::-1]
    numbers = graph.op("Gather", answers, highest)
    for level in lower:
        numbers = graph.op(
            "Add", graph.op("Add", numbers, numbers), graph.op("Gather", answers, level)
        )
    numbers = graph.cast(numbers, np.int32)
    sums = [_summed_leaves(graph, own, numbers) for own in leaves]
    return graph.op("Transpose", graph.op("Concat", *sums, axis=0))


def _summed_leaves(graph: Graph, leaves: np.ndarray, numbers: str) -> str:
    """(1, rows), from the trees' values (trees, leaves) and rows' leaf numbers (trees, rows)."""
    reached = graph.op("GatherElements", leaves, numbers, axis=1)
    return graph.op("ReduceSum", reached, np.array([0]))
