"""A booster of so many splits, as a fit. It is saved as a plain XGBoost model."""

from functools import cached_property
from typing import Any

import numpy as np
import xgboost

from ..boosting.booster import BoosterFit
from ..boosting.documents import as_booster, as_document, set_trees
from ..boosting.training_set import TrainingSet
from ..features.columns import best_columns
from .bins import Bins
from .growth import Forest, Limits
from .nodes import Node

_NO_PARENT = 2**31 - 1


class PrunedFit(BoosterFit):
    """Its parameters are:

    - `splits`, `trees` and `max_depth`: the most that it may have;
    - `reg_lambda`: the ridge penalty on each split's value;
    - `passes`: how often it is grown and pruned at its full size;
    - `teacher_weight`, `huber` and `columns`, as for the other boosters.
    """

    def grow(self, rounds: int) -> None:
        rows = self.rows
        params = self.params
        self._training_set = training = TrainingSet.of(rows, params)
        count = params.get("columns", rows.feature_count)
        key = ("bins", training.is_distilled, count)
        self._bins = rows.cached(key, lambda: self._binned(training.features, count))
        limits = Limits(params["splits"], params["max_depth"], rounds)
        self._forest = Forest(
            self._bins,
            rows.prior_margins,
            training.derivatives,
            params["reg_lambda"],
            limits,
            self.resources.seed,
        )
        self._forest.fit(params["passes"], rows.loss.is_quadratic, self.resources.is_late)

    @cached_property
    def booster(self) -> xgboost.Booster:
        # A model of the right kind to hold the trees. XGBoost writes none that has not been grown.
        holder = BoosterFit({"trees": 1}, self.rows.take(np.arange(2)), self.resources)
        holder.start = self.start
        holder.grow(1)
        document = as_document(holder.booster)
        set_trees(document, self._written_trees(), self.rows.loss.margin_count)
        return as_booster(document)

    def schedule(self, rounds: int) -> dict[str, np.ndarray]:
        trees = self.trees()
        by_round = (-1, self.rows.loss.margin_count)
        return {
            "splits": np.reshape([tree.splits for tree in trees], by_round).sum(axis=1),
            "max_depth": np.reshape([tree.depth for tree in trees], by_round).max(axis=1).clip(1),
        }

    def _binned(self, features: np.ndarray, count: int) -> Bins:
        rows = self.rows
        columns = np.arange(rows.feature_count)
        if count < rows.feature_count:
            columns = best_columns(rows, count)
        return Bins(features, np.where(self.categorical, rows.levels, 0), columns)

    def _written_trees(self) -> list[dict[str, Any]]:
        """Round by round, the largest first. A margin with fewer trees gets lone leaves."""
        forest = self._forest
        by_margin: list[list[Node]] = [[] for _ in forest.intercepts]
        for root in sorted(forest.roots, key=lambda root: -len(list(root.walk()))):
            by_margin[root.margin].append(root)
        starts = forest.intercepts - self.rows.prior_margins
        everyone = np.arange(len(self._training_set.weights))
        written = []
        for position in range(max(1, *map(len, by_margin))):
            for margin, roots in enumerate(by_margin):
                root = roots[position] if position < len(roots) else Node(everyone, margin)
                written.append(self._written(root, 0.0 if position else starts[margin]))
        return written

    def _written(self, root: Node, start: float) -> dict[str, Any]:
        """As XGBoost's JSON has a tree: arrays by node, with siblings side by side."""
        nodes = list(root.walk())
        place_of = {node: place for place, node in enumerate(nodes)}
        values = {root: start}
        tree: dict[str, Any] = {
            "left_children": [-1] * len(nodes),
            "right_children": [-1] * len(nodes),
            "parents": [place_of[node.parent] if node.parent else _NO_PARENT for node in nodes],
            "sum_hessian": [float(self._training_set.weights[node.rows].sum()) for node in nodes],
            "loss_changes": [0.0] * len(nodes),
            **{name: [0] * len(nodes) for name in ("split_indices", "split_type", "default_left")},
            **{f"categories{part}": [] for part in ("", "_nodes", "_segments", "_sizes")},
            "split_conditions": [0.0] * len(nodes),
        }
        for place, node in enumerate(nodes):
            if node.rule is None:
                tree["split_conditions"][place] = float(values[node])
                continue
            left, right = node.children
            values[left], values[right] = (values[node] + node.value * s for s in node.shares)
            tree["left_children"][place] = place_of[left]
            tree["right_children"][place] = place_of[right]
            tree["split_indices"][place] = int(self._bins.columns[node.rule.column])
            tree["default_left"][place] = int(node.rule.goes_left[0])
            variance = -np.prod(node.shares) * node.value**2
            tree["loss_changes"][place] = float(variance * tree["sum_hessian"][place])
            if self._bins.levels[node.rule.column]:
                levels = self._bins.right_levels(node.rule)
                tree["split_type"][place] = 1
                tree["categories_nodes"].append(place)
                tree["categories_segments"].append(len(tree["categories"]))
                tree["categories_sizes"].append(len(levels))
                tree["categories"] += levels
            else:
                tree["split_conditions"][place] = self._bins.threshold(node.rule)
        tree["base_weights"] = [float(values[node]) for node in nodes]
        tree["tree_param"] = {
            "num_deleted": "0",
            "num_feature": str(self.rows.feature_count),
            "num_nodes": str(len(nodes)),
            "size_leaf_vector": "1",
        }
        return tree
