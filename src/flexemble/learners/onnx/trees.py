"""One tree writer for every library."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .graph import Graph

_AT_MOST, _BELOW = 0, 1  # TreeEnsemble's BRANCH_LEQ and BRANCH_LT.


@dataclass(frozen=True)
class Tree:
    """Arrays by node, with the root first. A row goes left if it is at most the threshold."""

    left: np.ndarray  # Negative at a leaf.
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    values: np.ndarray  # (nodes, 1), or (nodes, outputs) where a leaf sets every output.
    output: int = 0  # The output that single values add to.
    right_levels: dict[int, Sequence[int]] = field(default_factory=dict)  # Categorical splits.

    @property
    def splits(self) -> int:
        return int(np.count_nonzero(self.left >= 0))

    @property
    def depth(self) -> int:
        nodes = np.zeros(1, int)
        depth = 0
        while len(nodes := nodes[self.left[nodes] >= 0]):
            nodes = np.concatenate([self.left[nodes], self.right[nodes]])
            depth += 1
        return depth


def write_trees(
    graph: Graph,
    inputs: str,
    trees: Sequence[Tree],
    outputs: int,
    strict: bool = False,
    levels: Sequence[int] = (),
) -> str:
    """The sum of the trees, (rows, outputs). With `strict`, a row at the threshold goes right."""
    trees = [tree if tree.left[0] >= 0 else _with_split(tree) for tree in trees]
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, feature, threshold, missing_left, values = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("left", "right", "feature", "threshold", "missing_left", "values")
    )
    leaf = left < 0
    split = ~leaf
    threshold = _round_down(threshold)
    graph.thresholds.append((feature[split], threshold[split]))
    right_levels = {
        root + node: chosen
        for root, tree in zip(roots, trees, strict=True)
        for node, chosen in tree.right_levels.items()
    }
    if right_levels:
        inputs = _add_indicators(graph, inputs, right_levels, levels, feature, missing_left)
        threshold[list(right_levels)] = 0.5

    # ONNX numbers splits and leaves separately.
    position = np.where(leaf, leaf.cumsum(), split.cumsum()) - 1
    left, right = ((child + np.repeat(roots, sizes))[split] for child in (left, right))
    # An ONNX leaf holds one number. For a vector, it holds a row number, in its tree's own column.
    vectors = values.shape[1] > 1
    targets = range(len(trees)) if vectors else [tree.output for tree in trees]
    result = graph.op(
        "TreeEnsemble",
        inputs,
        n_targets=len(trees) if vectors else outputs,
        tree_roots=position[roots].tolist(),
        nodes_featureids=feature[split].tolist(),
        nodes_splits=threshold[split],
        nodes_modes=np.full(split.sum(), _BELOW if strict else _AT_MOST, dtype=np.uint8),
        nodes_missing_value_tracks_true=missing_left[split].astype(int).tolist(),
        nodes_truenodeids=position[left].tolist(),
        nodes_trueleafs=leaf[left].astype(int).tolist(),
        nodes_falsenodeids=position[right].tolist(),
        nodes_falseleafs=leaf[right].astype(int).tolist(),
        leaf_targetids=np.repeat(targets, sizes)[leaf].tolist(),
        leaf_weights=(position[leaf] if vectors else values[leaf, 0]).astype(np.float32),
    )
    if not vectors:
        return result
    reached = graph.op("Gather", values[leaf].astype(np.float32), graph.cast(result, np.int64))
    return graph.op("ReduceSum", reached, np.array([1], dtype=np.int64), keepdims=0)


def _with_split(stump: Tree) -> Tree:
    """ONNX has no tree that is only a leaf, so give it two equal ones."""
    zeros, values = np.zeros(3, dtype=int), stump.values[[0, 0, 0]]
    left, right = np.array([1, -1, -1]), np.array([2, -1, -1])
    return Tree(left, right, zeros, zeros.astype(np.float32), zeros, values, stump.output)


def _round_down(thresholds: np.ndarray) -> np.ndarray:
    """To float32. Rounding up would send the float32 value just above a threshold to its left."""
    thresholds = np.clip(thresholds, np.finfo(np.float32).min, np.finfo(np.float32).max)
    rounded = thresholds.astype(np.float32)
    above = rounded > thresholds
    rounded[above] = np.nextafter(rounded[above], np.float32(-np.inf))
    return rounded


def _add_indicators(
    graph: Graph,
    inputs: str,
    right_levels: dict[int, Sequence[int]],
    levels: Sequence[int],
    feature: np.ndarray,
    missing_left: np.ndarray,
) -> str:
    """Point each categorical split in `feature` at a new column that is one where rows go right.

    TreeEnsemble has set membership, but ONNX Runtime copies a subtree for each member of a set.
    """
    splits: dict[int, dict[tuple[int, ...], list[int]]] = {}
    for node, chosen in right_levels.items():
        column = int(feature[node])
        going_right = (*chosen, *([] if missing_left[node] else [levels[column]]))
        splits.setdefault(column, {}).setdefault(going_right, []).append(node)
    tables = {}
    width = graph.width
    for column, distinct in splits.items():
        table = np.zeros((levels[column] + 1, len(distinct)), dtype=np.uint8)
        for index, (going_right, nodes) in enumerate(distinct.items()):
            table[list(going_right), index] = 1
            feature[nodes] = width + index
        tables[column] = table
        width += len(distinct)
    return graph.join(inputs, graph.cast(graph.join(*graph.lookups(tables)), np.float32))
