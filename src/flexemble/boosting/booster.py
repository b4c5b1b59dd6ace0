"""One XGBoost model, grown in memory with parameters per tree."""

from functools import cached_property
from typing import Any

import numpy as np
import orjson
import xgboost

from ..evaluation.fit import Fit, Params, from_margins, geometric_checkpoints, prior_margins
from ..export.graph import Graph
from ..export.libraries import xgboost_bias, xgboost_trees
from ..export.trees import write_trees
from ..problem.problem import Rows
from .schedule import expand

MOST_ROUNDS = 2000
# With more, splits on sets of levels overfit and bloat the model. Levels are numbered from the
# commonest, so as numbers they still tell common from rare.
MOST_LEVELS = 1000


class BoosterFit(Fit):
    """Besides a schedule, `params` may hold:

    - `stop`: find the number of rounds on the folds, instead of growing exactly `trees`;
    - `published`: XGBoost 1's defaults, which both publications used;
    - `target_units`: `gamma` and `reg_alpha` refer to the target before standardising;
    - `max_bin`, `device`: as in XGBoost.
    """

    def __init__(self, params: Params, rows: Rows, seed: int) -> None:
        super().__init__(params, rows, seed)
        stop = params.get("stop")
        self.checkpoints = geometric_checkpoints(10, MOST_ROUNDS) if stop else [params["trees"]]
        self._grown = 0
        self._current: dict[str, Any] = {}

    @cached_property
    def training(self) -> xgboost.DMatrix:
        key = ("xgboost", self._exact, self._bins)
        return self.rows.cached(key, lambda: self.bin(self.rows.features, self.rows.sample_weight))

    @cached_property
    def booster(self) -> xgboost.Booster:
        return xgboost.Booster(self._settings(), [self.training])

    def bin(self, features: np.ndarray, weights: np.ndarray | None = None) -> xgboost.DMatrix:
        labels = np.resize(self.rows.y, len(features))
        if self._exact:
            return xgboost.DMatrix(features, labels, weight=weights, **self._kinds)
        return xgboost.QuantileDMatrix(
            features, labels, weight=weights, max_bin=self._bins, **self._kinds
        )

    def grow(self, rounds: int) -> None:
        schedule = expand(self.params, rounds)
        for tree in range(self._grown, rounds):
            self.configure({name: values[tree] for name, values in schedule.items()})
            self.booster.update(self.training, tree)
        self._grown = rounds

    def configure(self, values: dict[str, Any]) -> None:
        """Set what differs from the last tree: every change makes XGBoost configure itself anew."""
        values = self.in_training_units(values)
        if changed := {k: v for k, v in values.items() if self._current.get(k) != v}:
            self.booster.set_param(changed)
            self._current.update(changed)

    def in_training_units(self, values: dict[str, Any]) -> dict[str, Any]:
        powers = {"gamma": 2, "reg_alpha": 1} if self.params.get("target_units") else {}
        scale = self.rows.target.scale
        return {k: v / scale ** powers[k] if k in powers else v for k, v in values.items()}

    def matrix(self, rows: Rows) -> xgboost.DMatrix:
        # XGBoost remembers its predictions for a matrix, and adds only the new trees.
        return rows.cached("dmatrix", lambda: xgboost.DMatrix(rows.features, **self._kinds))

    def predict(self, rows: Rows) -> np.ndarray:
        matrix = self.matrix(rows)
        margins = self.booster.predict(matrix, output_margin=True, validate_features=False)
        return from_margins(margins.reshape(len(rows), -1), self.rows.classes)

    def document(self) -> dict[str, Any]:
        return as_document(self.booster)

    def write(self, graph: Graph) -> str:
        document, rows = self.document(), self.rows
        trees = xgboost_trees(document)
        total = write_trees(graph, graph.features, trees, rows.margins, True, rows.levels)
        margins = graph.op("Add", total, xgboost_bias(document))
        return graph.from_margins(margins, rows.margins, rows.classes)

    def native(self) -> bytes:
        document = self.document()
        if not self.rows.classes:
            _to_target_units(document, self.rows.target.offset, self.rows.target.scale)
        return bytes(xgboost.Booster(model_file=bytearray(orjson.dumps(document))).save_raw("ubj"))

    @property
    def _exact(self) -> bool:
        # The exact method cannot sample by node, and knows no categories; for those,
        # one-against-the-rest splits stand in for the publications' one-hot columns.
        possible = "colsample_bynode" not in self.params and not any(self.rows.levels)
        return possible and bool(self.params.get("published"))

    @property
    def _bins(self) -> int:
        return self.params.get("max_bin", 1024 if self.params.get("published") else 256)

    @property
    def categorical(self) -> np.ndarray:
        return np.array([0 < levels <= MOST_LEVELS for levels in self.rows.levels])

    @property
    def _kinds(self) -> dict[str, Any]:
        kinds = ["c" if categorical else "q" for categorical in self.categorical]
        return {"feature_types": kinds, "enable_categorical": True, "nthread": self.threads}

    @property
    def engine(self) -> dict[str, Any]:
        """The settings that say how trees are grown, whatever they are to predict."""
        return {
            "tree_method": "exact" if self._exact else "hist",
            "max_bin": self._bins,
            "device": "cpu" if self._exact else self.params.get("device", "cpu"),
            "nthread": self.threads,
            "verbosity": 0,
            "seed": self.seed,
            # Otherwise boosters grown in turn draw from one random stream.
            "seed_per_iteration": True,
        }

    @property
    def _base_score(self) -> np.ndarray:
        """A value, the second of two classes' probability, or each of more classes' margin."""
        rows, published = self.rows, self.params.get("published")
        if rows.classes > 2:
            return np.zeros(rows.classes) if published else prior_margins(rows)
        if rows.classes:
            return np.array([0.5]) if published else rows.prior[1:]
        half = rows.target.standardise(np.array([0.5]))
        # From so far off, as with a target around 1e-9, a few trees would never arrive.
        return half if published and abs(half[0]) < 10 else rows.prior

    def _settings(self) -> dict[str, Any]:
        rows, settings = self.rows, self.engine
        if self.params.get("published"):
            settings["max_cat_to_onehot"] = max(rows.levels) + 1
        if rows.classes > 2:
            settings.update(objective="multi:softprob", num_class=rows.classes)
        else:
            settings["objective"] = "binary:logistic" if rows.classes else "reg:squarederror"
        return {**settings, "base_score": str(self._base_score.tolist())}


def as_document(booster: xgboost.Booster) -> dict[str, Any]:
    """The model as XGBoost's JSON."""
    return orjson.loads(booster.save_raw("json"))


def _to_target_units(document: dict[str, Any], offset: float, scale: float) -> None:
    """Leave exactly `offset` as the base score, so that prediction can add it in float64."""
    bias = float(xgboost_bias(document)[0])
    for tree in document["learner"]["gradient_booster"]["model"]["trees"]:
        leaf, conditions = np.array(tree["left_children"]) < 0, np.array(tree["split_conditions"])
        tree["split_conditions"] = np.where(leaf, (conditions + bias) * scale, conditions).tolist()
        bias = 0
    document["learner"]["learner_model_param"]["base_score"] = str([float(offset)])
