"""Random and extra forests as members."""

from typing import Any

import numpy as np
from sklearn import ensemble

from ...evaluation.fit import Fit, Params
from ...export.graph import Graph
from ...problem.problem import Rows
from .sklearn import EstimatorFit

MOST_LEAVES = 2500  # Per tree, which otherwise grows with the table.


def forest(params: Params, rows: Rows, seed: int) -> Fit:
    return (NestedForestFit if "within" in params else _whole_forest)(params, rows, seed)


def _whole_forest(params: Params, rows: Rows, seed: int) -> EstimatorFit:
    kinds = {
        True: (ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier),
        False: (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
    }
    own = {k: v for k, v in params.items() if k not in ("extra", "one_hot", "pairs")}
    if "min_samples_leaf" in own:
        own["min_samples_leaf"] = max(own["min_samples_leaf"], len(rows) // MOST_LEAVES)
    estimator = kinds[params["extra"]][bool(rows.classes)](random_state=seed, **own)
    return EstimatorFit(params, rows, seed, estimator)


class NestedForestFit(Fit):
    """Many forests for the price of one, for a study that tries them all on the same folds.

    A smaller forest is the first trees of a larger one, each cut off at its depth. `within` lists
    the sizes and depths that may be asked for. The largest forest is grown when rows are first
    predicted, and only its outputs for those rows are kept.
    """

    def grow(self, rounds: int) -> None:
        pass

    def predict(self, rows: Rows) -> np.ndarray:
        outputs = rows.cached(("nested", self.rows), lambda: self._all_outputs(rows))
        return outputs[self.params["n_estimators"], self.params["max_depth"]]

    def write(self, graph: Graph) -> str:
        raise NotImplementedError("A nested forest is only for scoring.")

    def _all_outputs(self, rows: Rows) -> dict[tuple[int, int], np.ndarray]:
        params: Params = dict(self.params)
        sizes, depths = params.pop("within")
        params.update(n_estimators=max(sizes), max_depth=max(depths))
        largest = _whole_forest(params, self.rows, self.seed)
        largest.grow(1)
        matrix, estimator = largest.view.transform(rows), largest.estimator
        placing = np.eye(rows.classes)[estimator.classes_] if rows.classes else np.eye(1)
        totals, outputs = np.zeros((len(depths), len(rows), len(placing))), {}
        for size, member in enumerate(estimator.estimators_, 1):
            totals += _values_by_depth(member.tree_, matrix, depths)
            if size in sizes:
                means = totals @ placing / size
                outputs.update({(size, depth): means[at] for at, depth in enumerate(depths)})
        return outputs


def _values_by_depth(tree: Any, matrix: np.ndarray, depths: list[int]) -> np.ndarray:
    """What a scikit-learn tree would predict if it ended at each of these depths."""
    splits = np.flatnonzero(tree.children_left >= 0)
    parents = np.zeros(tree.node_count, int)
    parents[tree.children_left[splits]] = parents[tree.children_right[splits]] = splits
    below_root = tree.compute_node_depths() - 1
    reached = {max(depths): tree.apply(matrix)}
    for depth in reversed(range(min(depths), max(depths))):
        nodes = reached[depth + 1]
        reached[depth] = np.where(below_root[nodes] > depth, parents[nodes], nodes)
    return tree.value[[reached[depth] for depth in depths], 0]
