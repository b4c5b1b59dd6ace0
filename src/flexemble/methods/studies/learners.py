"""Versions of the paper's learners for its study, which scores them and never saves them."""

from typing import Any

import numpy as np

from ...learners.estimator_fit import EstimatorFit, class_columns
from ...learners.families.forest import Forest
from ...learners.family import Family
from ...learners.fit import Fit, Params, Resources
from ...learners.onnx.graph import Graph
from ...problem.rows import Rows
from ..paper import FOREST_DEPTHS, FOREST_SIZES
from ..paper_learners import SupportVectors, support_vector_machine


class ExactSupportVectors(SupportVectors):
    """The machine itself. For classes it has no probabilities, so it is still projected."""

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        if rows.classes:
            return super().new_fit(params, rows, resources)
        return EstimatorFit(params, rows, resources, support_vector_machine(params, rows))


class PublishedForest(Forest):
    least_leaf_rows = 1


class NestedForests(Family):
    """Many forests for the price of one, where all are tried on the same folds.

    A smaller forest is the first trees of the largest, each cut off at its depth.
    """

    name = "forest"

    def __init__(
        self, sizes: tuple[int, ...] = FOREST_SIZES, depths: range = FOREST_DEPTHS
    ) -> None:
        self.sizes = sizes
        self.depths = depths

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        return _NestedForestFit(params, rows, resources, self)


class _NestedForestFit(Fit):
    """The largest forest is grown when rows are first predicted, and only its outputs are kept."""

    def __init__(
        self, params: Params, rows: Rows, resources: Resources, family: NestedForests
    ) -> None:
        super().__init__(params, rows, resources)
        self._sizes = family.sizes
        self._depths = family.depths

    def grow(self, rounds: int) -> None:
        pass

    def predict(self, rows: Rows) -> np.ndarray:
        outputs = rows.cached(("nested", self.rows), lambda: self._all_outputs(rows))
        return outputs[self.params["n_estimators"], self.params["max_depth"]]

    def write(self, graph: Graph) -> str:
        raise NotImplementedError("A nested forest is only for scoring.")

    def _all_outputs(self, rows: Rows) -> dict[tuple[int, int], np.ndarray]:
        """By size and depth."""
        params = {**self.params, "n_estimators": max(self._sizes), "max_depth": max(self._depths)}
        largest = PublishedForest().new_fit(params, self.rows, self.resources)
        largest.grow(1)
        matrix = largest.view.transform(rows)
        columns = class_columns(largest.estimator, rows.classes) if rows.classes else np.eye(1)
        totals = np.zeros((len(self._depths), len(rows), len(columns)))
        outputs = {}
        for size, member in enumerate(largest.estimator.estimators_, 1):
            totals += _values_by_depth(member.tree_, matrix, self._depths)
            if size in self._sizes:
                for depth, total in zip(self._depths, totals, strict=True):
                    outputs[size, depth] = total @ columns / size
        return outputs


def _values_by_depth(tree: Any, matrix: np.ndarray, depths: range) -> np.ndarray:
    """What a scikit-learn tree would predict if it ended at each of these depths."""
    splits = np.flatnonzero(tree.children_left >= 0)
    parents = np.zeros(tree.node_count, int)
    parents[tree.children_left[splits]] = splits
    parents[tree.children_right[splits]] = splits
    below_root = tree.compute_node_depths() - 1
    reached = {max(depths): tree.apply(matrix)}
    for depth in reversed(depths[:-1]):
        nodes = reached[depth + 1]
        reached[depth] = np.where(below_root[nodes] > depth, parents[nodes], nodes)
    return tree.value[[reached[depth] for depth in depths], 0]
