"""CatBoost: symmetric trees, whose errors differ from the other boosters'."""

from typing import Any

import numpy as np

from ...problem.rows import Rows
from ..family import PAIRS, Family, Workload
from ..features.views import ALL_DERIVED, SUMMARIES, VIEW_PARAMETERS, view_for
from ..fit import Fit, Params, Resources, geometric_checkpoints
from ..onnx.graph import Graph
from ..onnx.libraries import catboost_trees
from ..onnx.symmetric import write_symmetric_trees
from ..space import Range, Space


class CatBoost(Family):
    name = "catboost"
    depth_parameter = "depth"
    keeps_monotone = True  # It learns no quantiles, since several take no baseline.

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        return CatBoostFit(params, rows, resources)

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        usual = {
            "l2_leaf_reg": 3.0 * workload.dispersion,
            "border_count": min(workload.bins, 254),
            "rsm": 0.5,
            "random_strength": 1.0,
        }
        quick = {"learning_rate": workload.learning_rate(0.12), "depth": 6, "pairs": 6}
        depth = 4 if workload.is_small else 7
        slow = {"learning_rate": workload.learning_rate(0.09), "depth": depth, "pairs": 0}
        patient = {**slow, "learning_rate": workload.learning_rate(0.05), "pairs": ALL_DERIVED}
        return {
            90: {**usual, **quick},
            170: {**usual, **slow, "pairs": SUMMARIES, **workload.root},
            260: {**usual, **patient, "rsm": 0.25},
        }

    def space(self, rows: Rows) -> Space:
        return {
            "learning_rate": Range(0.03, 0.3, log=True),
            "depth": Range(3, 8, integer=True),
            "l2_leaf_reg": Range(0.3, 20, log=True),
            "random_strength": Range(0.1, 5, log=True),
            "rsm": Range(0.25, 1),
            "pairs": PAIRS,
        }


class CatBoostFit(Fit):
    """CatBoost cannot add rounds to a model, so each stretch is a model on top of the last."""

    checkpoint_ratio = 1.6  # Starting a stretch is slow, so there are fewer.
    checkpoints = geometric_checkpoints(40, 3000, checkpoint_ratio)

    def __init__(self, params: Params, rows: Rows, resources: Resources) -> None:
        super().__init__(params, rows, resources)
        self._view = view_for(rows, params)
        self._stretches: list[Any] = []
        self._training_margins = np.tile(rows.prior_margins, (len(rows), 1))

    def grow(self, rounds: int) -> None:
        import catboost

        rows = self.rows
        pool = rows.cached(("catboost", self._view, self.params["border_count"]), self._quantise)
        if self._stretches:
            training = self._pool(self._view.training)
            self._training_margins += self._margins(self._stretches[-1], training)
        # The pool may end with rows for absent classes, whose baseline does not matter.
        pool.set_baseline(
            np.resize(self._training_margins, (pool.num_row(), rows.loss.margin_count))
        )
        not_own = (*VIEW_PARAMETERS, "border_count")
        settings = {
            "loss_function": rows.loss.catboost_objective,
            "iterations": rounds - sum(model.tree_count_ for model in self._stretches),
            "random_seed": self.resources.seed + len(self._stretches),
            "boost_from_average": False,
            "boosting_type": "Plain",
            "leaf_estimation_iterations": 1,
            "thread_count": self.resources.threads,
            "metric_period": 10_000,
            "logging_level": "Silent",
            "allow_writing_files": False,
            **{name: value for name, value in self.params.items() if name not in not_own},
        }
        if rows.monotone:
            # It would shrink the model as it goes, which it cannot do on top of a baseline.
            settings |= {
                "monotone_constraints": list(self._view.directions),
                "model_shrink_rate": 0,
            }
        self._stretches.append(catboost.CatBoost(settings).fit(pool))

    def predict(self, rows: Rows) -> np.ndarray:
        pool = rows.cached(("pool", self._view), lambda: self._pool(self._view.transform(rows)))
        total = sum(self._margins(model, pool) for model in self._stretches)
        return self.rows.loss.link.outputs(total + self.rows.prior_margins)

    def write(self, graph: Graph) -> str:
        loss = self.rows.loss
        trees = [tree for model in self._stretches for tree in catboost_trees(model)]
        total = write_symmetric_trees(graph, self._view.write(graph), trees)
        margins = graph.op("Add", total, self.rows.prior_margins.astype(np.float32))
        return loss.link.write(graph, margins)

    def _quantise(self) -> Any:
        matrix = self._view.training
        y = self.rows.y
        weights = self.rows.sample_weight
        # CatBoost wants a row of every class, so an absent one gets a faint copy of the first row.
        absent = np.setdiff1d(np.arange(self.rows.classes), y)
        if len(absent):
            matrix = np.concatenate([matrix, np.tile(matrix[0], (len(absent), 1))])
            y = np.append(y, absent)
            weights = np.append(self.rows.weights, np.full(len(absent), 1e-6))
        pool = self._pool(matrix, label=y, weight=weights)
        pool.quantize(border_count=self.params["border_count"], nan_mode="Min")
        return pool

    def _pool(self, matrix: np.ndarray, **columns: Any) -> Any:
        import catboost

        return catboost.Pool(matrix, thread_count=self.resources.threads, **columns)

    def _margins(self, model: Any, pool: Any) -> np.ndarray:
        margins = model.predict(pool, "RawFormulaVal", thread_count=self.resources.threads)
        return margins.reshape(pool.num_row(), -1)


FAMILIES = [CatBoost()]
