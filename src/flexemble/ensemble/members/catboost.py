"""CatBoost as a member."""

import catboost
import numpy as np

from ...evaluation.fit import Fit, Params, from_margins, geometric_checkpoints, prior_margins
from ...export.graph import Graph
from ...export.libraries import catboost_trees
from ...export.trees import write_trees
from ...problem.problem import Rows
from .views import view_for

_OURS = ("one_hot", "pairs", "border_count")


class CatboostFit(Fit):
    """CatBoost cannot add rounds to a model, so each stretch is a model on top of the last."""

    step_ratio = 1.6
    checkpoints = geometric_checkpoints(40, 3000, step_ratio)

    def __init__(self, params: Params, rows: Rows, seed: int) -> None:
        super().__init__(params, rows, seed)
        self._view = view_for(rows, params)
        self._stretches: list[catboost.CatBoost] = []
        self._margins = np.tile(prior_margins(rows), (len(rows), 1))

    def _quantise(self) -> catboost.Pool:
        matrix, y, weights = self._view.training, self.rows.y, self.rows.sample_weight
        # CatBoost wants a row of every class, so an absent one gets a faint one.
        if len(absent := np.setdiff1d(np.arange(self.rows.classes), y)):
            matrix, y = np.concatenate([matrix, matrix[0 * absent]]), np.append(y, absent)
            weights = np.append(self.rows.weights, np.full(len(absent), 1e-6))
        pool = catboost.Pool(matrix, y, weight=weights, thread_count=1)
        pool.quantize(border_count=self.params["border_count"], nan_mode="Min")
        return pool

    def grow(self, rounds: int) -> None:
        rows = self.rows
        pool = rows.cached(("catboost", self._view, self.params["border_count"]), self._quantise)
        if self._stretches:
            self._margins += _margins(self._stretches[-1], self._view.training)
        pool.set_baseline(np.resize(self._margins, (pool.num_row(), rows.margins)))
        settings = {
            "loss_function": {0: "RMSE", 2: "Logloss"}.get(rows.classes, "MultiClass"),
            "iterations": rounds - sum(model.tree_count_ for model in self._stretches),
            "random_seed": self.seed + len(self._stretches),
            "boost_from_average": False,
            "boosting_type": "Plain",
            "leaf_estimation_iterations": 1,
            "thread_count": self.threads,
            "metric_period": 10_000,
            "logging_level": "Silent",
            "allow_writing_files": False,
            **{name: value for name, value in self.params.items() if name not in _OURS},
        }
        self._stretches.append(catboost.CatBoost(settings).fit(pool))

    def predict(self, rows: Rows) -> np.ndarray:
        matrix = self._view.transform(rows)
        pool = rows.cached(("pool", self._view), lambda: catboost.Pool(matrix, thread_count=1))
        total = sum(_margins(model, pool) for model in self._stretches)
        return from_margins(total + prior_margins(self.rows), self.rows.classes)

    def write(self, graph: Graph) -> str:
        trees = [tree for model in self._stretches for tree in catboost_trees(model)]
        total = write_trees(graph, self._view.write(graph), trees, self.rows.margins)
        margins = graph.op("Add", total, prior_margins(self.rows).astype(np.float32))
        return graph.from_margins(margins, self.rows.margins, self.rows.classes)


def _margins(model: catboost.CatBoost, data: np.ndarray | catboost.Pool) -> np.ndarray:
    if isinstance(data, np.ndarray):
        data = catboost.Pool(data, thread_count=1)
    return model.predict(data, "RawFormulaVal", thread_count=1).reshape(data.num_row(), -1)
