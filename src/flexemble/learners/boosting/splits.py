"""Choosing a grown tree's splits again, now that the subtrees below each are known.

This is tree alternating optimisation, for numeric splits.
"""

from typing import Any

import numpy as np

from ..onnx.libraries import xgboost_trees
from .documents import as_booster, as_document, trees_of
from .leaves import LooseTree

BINS = 255  # The one after them holds missing values.


class BinnedRows:
    """The training rows' features, and the bins of those that are numbers."""

    def __init__(self, features: np.ndarray, numeric: np.ndarray) -> None:
        self.columns = np.ascontiguousarray(features.T)
        self.numeric = numeric
        self.cuts = np.full((len(numeric), BINS), np.inf, np.float32)
        self.bins = np.empty((len(features), len(numeric)), np.uint8)
        for cuts, bins, column in zip(self.cuts, self.bins.T, numeric, strict=True):
            values = self.columns[column]
            known = np.sort(values[~np.isnan(values)])
            distinct = np.unique(known[:: 1 + len(known) // (BINS - 1)])[1:]
            cuts[: len(distinct)] = distinct
            bins[:] = np.where(np.isnan(values), BINS, np.searchsorted(distinct, values, "right"))

    def cheapest_split(self, rows: np.ndarray, costs: np.ndarray) -> tuple[float, int, float, bool]:
        """Given each row's cost of going left: the least total, and the split that has it."""
        width = len(self.numeric)
        positions = self.bins[rows] + (BINS + 1) * np.arange(width)
        sums = np.bincount(positions.ravel(), costs.repeat(width), width * (BINS + 1))
        sums = sums.reshape(width, -1)
        totals = sums[:, :-1].cumsum(axis=1) + np.minimum(sums[:, -1:], 0)
        totals[np.isinf(self.cuts)] = np.inf
        column, cut = divmod(int(totals.argmin()), BINS)
        chosen = int(self.numeric[column]), float(self.cuts[column, cut])
        return totals[column, cut], *chosen, bool(sums[column, -1] < 0)


def resplit(
    old: LooseTree, binned: BinnedRows, gradient: np.ndarray, hessian: np.ndarray
) -> LooseTree:
    """The tree with better splits for its leaf values, given the loss's derivatives without it."""
    document = as_document(old.booster)
    leaves = np.empty_like(old.leaves)
    (tree,) = xgboost_trees(document)

    def goes_left(node: int, rows: np.ndarray) -> np.ndarray:
        column = binned.columns[tree.feature[node]].take(rows)
        if node in tree.right_levels:
            left = ~np.isin(column, tree.right_levels[node])
        else:
            left = column < tree.threshold[node]
        return np.where(np.isnan(column), bool(tree.missing_left[node]), left)

    def outputs(node: int, rows: np.ndarray) -> Any:
        if tree.left[node] < 0:
            return old.values[node]
        left = goes_left(node, rows)
        reached = np.empty(len(rows))
        reached[left] = outputs(tree.left[node], rows[left])
        reached[~left] = outputs(tree.right[node], rows[~left])
        return reached

    waiting = [(0, np.arange(len(gradient)))]
    while waiting:
        node, rows = waiting.pop()
        if tree.left[node] < 0 or not len(rows):
            leaves[rows] = node
            continue
        if node not in tree.right_levels:
            left = outputs(tree.left[node], rows)
            right = outputs(tree.right[node], rows)
            costs = (left - right) * (gradient[rows] + hessian[rows] * (left + right) / 2)
            total, *split = binned.cheapest_split(rows, costs)
            if total < costs[goes_left(node, rows)].sum() - 1e-6 * np.abs(costs).sum():
                tree.feature[node], tree.threshold[node], tree.missing_left[node] = split
        left = goes_left(node, rows)
        waiting += [(tree.left[node], rows[left]), (tree.right[node], rows[~left])]

    trees_of(document)[0].update(
        split_indices=tree.feature.tolist(),
        split_conditions=tree.threshold.tolist(),
        default_left=tree.missing_left.tolist(),
    )
    return LooseTree(as_booster(document), leaves, old.values)
