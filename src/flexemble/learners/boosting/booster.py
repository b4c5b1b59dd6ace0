"""One XGBoost model, grown in memory with parameters per tree."""

from functools import cached_property
from typing import Any

import numpy as np
import xgboost

from ...problem.rows import Rows
from ..features.columns import best_columns
from ..fit import Fit, Params, Resources, geometric_checkpoints, rounds_to_converge
from ..onnx.graph import Graph
from ..onnx.libraries import xgboost_trees
from ..onnx.trees import Tree, write_trees
from .documents import (
    Document,
    as_booster,
    as_document,
    for_the_other_class,
    in_target_units,
    name_features,
)
from .schedule import expand, per_tree

MOST_ROUNDS = 2000
# With more, splits on sets of levels overfit and bloat the model. Levels are numbered from the
# commonest, so as numbers they still tell common from rare.
MOST_LEVELS = 1000
# The power of the target's unit that each penalty carries.
_PENALTY_UNITS = {"gamma": 2, "reg_alpha": 1}
# From further off, as with a target around 1e-9, a few trees would never arrive.
_FURTHEST_START_DEVIATIONS = 10


class BoosterFit(Fit):
    """Besides a schedule, `params` may hold:

    - `stop`: find the number of rounds on the folds, instead of growing exactly `trees`;
    - `published`: XGBoost 1's defaults, which both publications used;
    - `target_units`: `gamma` and `reg_alpha` refer to the target before standardising;
    - `columns`: split only on so many of the best columns;
    - `max_bin`, `device`: as in XGBoost.
    """

    def __init__(self, params: Params, rows: Rows, resources: Resources) -> None:
        super().__init__(params, rows, resources)
        if params.get("stop"):
            self.checkpoints = geometric_checkpoints(10, MOST_ROUNDS)
        else:
            self.checkpoints = [params["trees"]]
        self._as_published = bool(params.get("published"))
        self.start = self._first_output()
        self._grown = 0
        self._last_tree_values: dict[str, Any] = {}

    @cached_property
    def training(self) -> xgboost.DMatrix:
        key = ("xgboost", self._is_exact, self.bins, self.params.get("columns"))
        return self.rows.cached(key, lambda: self.bin(self.rows.features, self.rows.sample_weight))

    @cached_property
    def booster(self) -> xgboost.Booster:
        loss = self.rows.loss
        settings = {
            **self.engine,
            **loss.xgboost_settings,
            "base_score": str(loss.xgboost_base_score(self.start).tolist()),
        }
        if self.rows.monotone:
            settings["monotone_constraints"] = str(self.rows.monotone)
        if self._as_published:
            if loss.has_kink:  # Both trained on squared error, whatever they were scored by.
                settings["objective"] = "reg:squarederror"
            # One-against-the-rest splits stand in for the publications' one-hot columns.
            settings["max_cat_to_onehot"] = max(self.rows.levels) + 1
        return xgboost.Booster(settings, [self.training])

    @property
    def sound_rounds(self) -> int:
        return rounds_to_converge(float(np.mean(self.params.get("learning_rate", 0.3))))

    def bin(self, features: np.ndarray, weights: np.ndarray | None = None) -> xgboost.DMatrix:
        labels = np.resize(self.rows.y, len(features))  # A teacher's rows need some; none is read.
        if (count := self.params.get("columns", np.inf)) < self.rows.feature_count:
            # Empty columns cost XGBoost next to nothing, and the others keep their positions.
            is_kept = np.isin(np.arange(self.rows.feature_count), best_columns(self.rows, count))
            features = np.where(is_kept, features, np.float32(np.nan))
        if self._is_exact:
            return xgboost.DMatrix(features, labels, weight=weights, **self._matrix_settings)
        return xgboost.QuantileDMatrix(
            features, labels, weight=weights, max_bin=self.bins, **self._matrix_settings
        )

    def grow(self, rounds: int) -> None:
        schedule = per_tree(self.params, rounds)
        for tree in range(self._grown, rounds):
            self.configure(schedule[tree])
            self.booster.update(self.training, tree)
        self._grown = rounds

    def configure(self, values: dict[str, Any]) -> None:
        """Set what differs from the last tree: every change makes XGBoost configure itself anew."""
        values = self.in_training_units(values)
        last = self._last_tree_values
        if changed := {name: value for name, value in values.items() if last.get(name) != value}:
            self.booster.set_param(changed)
            last.update(changed)

    def in_training_units(self, values: dict[str, Any]) -> dict[str, Any]:
        values = dict(values)
        if self.params.get("target_units"):
            for name in _PENALTY_UNITS.keys() & values.keys():
                values[name] /= self.rows.target.scale ** _PENALTY_UNITS[name]
        return values

    def matrix(self, rows: Rows) -> xgboost.DMatrix:
        # XGBoost remembers its predictions for a matrix, and adds only the new trees.
        return rows.cached(
            "dmatrix", lambda: xgboost.DMatrix(rows.features, **self._matrix_settings)
        )

    def predict(self, rows: Rows) -> np.ndarray:
        matrix = self.matrix(rows)
        margins = self.booster.predict(matrix, output_margin=True, validate_features=False)
        return self.rows.loss.link.outputs(margins.reshape(len(rows), -1))

    def document(self) -> Document:
        return as_document(self.booster)

    def trees(self) -> list[Tree]:
        return xgboost_trees(self.document())

    def schedule(self, rounds: int) -> dict[str, np.ndarray]:
        splits = np.reshape([tree.splits for tree in self.trees()], (rounds, -1)).sum(axis=1)
        return {"splits": splits, **expand(self.params, rounds)}

    def write(self, graph: Graph) -> str:
        loss = self.rows.loss
        first, *others = self.trees()
        trees = [first, *(tree for tree in others if tree.splits or tree.values.any())]
        total = write_trees(
            graph, graph.features, trees, loss.margin_count, strict=True, levels=self.rows.levels
        )
        margins = graph.op("Add", total, loss.link.margins(self.start).astype(np.float32))
        return loss.link.write(graph, margins)

    def xgboost_file(self) -> bytes:
        document = self.document()
        if not self.rows.classes:
            in_target_units(document, self.rows.target)
        elif self.rows.classes == 2 and self.rows.target.positive == 0:
            for_the_other_class(document)
        name_features(document, self.rows.feature_names)
        return bytes(as_booster(document).save_raw("ubj"))

    @property
    def bins(self) -> int:
        return self.params.get("max_bin", 1024 if self._as_published else 256)

    @property
    def categorical(self) -> np.ndarray:
        return np.array([0 < levels <= MOST_LEVELS for levels in self.rows.levels])

    @property
    def engine(self) -> dict[str, Any]:
        """The settings that say how trees are grown, whatever they are to predict."""
        return {
            "tree_method": "exact" if self._is_exact else "hist",
            "max_bin": self.bins,
            "device": "cpu" if self._is_exact else self.params.get("device", "cpu"),
            "nthread": self.resources.threads,
            "verbosity": 0,
            "seed": self.resources.seed,
            # Otherwise boosters grown in turn draw from one random stream.
            "seed_per_iteration": True,
        }

    @property
    def _is_exact(self) -> bool:
        # The exact method cannot sample by node, and knows no categories.
        is_possible = "colsample_bynode" not in self.params and not any(self.rows.levels)
        return self._as_published and is_possible

    @property
    def _matrix_settings(self) -> dict[str, Any]:
        return {
            "feature_types": ["c" if categorical else "q" for categorical in self.categorical],
            "enable_categorical": True,
            "nthread": self.resources.threads,
        }

    def _first_output(self) -> np.ndarray:
        """The output before the first tree. XGBoost 1 began at 0.5, or with equal classes."""
        rows = self.rows
        if not self._as_published:
            return rows.prior
        if rows.classes:
            return np.full(rows.classes, 1 / rows.classes)
        half = rows.target.standardise(np.array([0.5]))
        return half if abs(half[0]) < _FURTHEST_START_DEVIATIONS else rows.prior
