"""XGBoost's JSON form of a model, in which trees can be read and changed."""

from typing import Any

import numpy as np
import orjson
import xgboost

from ...runtime.encoding import Target

Document = dict[str, Any]


def as_document(booster: xgboost.Booster) -> Document:
    return orjson.loads(booster.save_raw("json"))


def as_booster(document: Document) -> xgboost.Booster:
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(orjson.dumps(document)))


def trees_of(document: Document) -> list[dict[str, Any]]:
    return document["learner"]["gradient_booster"]["model"]["trees"]


def set_trees(document: Document, trees: list[dict[str, Any]], per_round: int) -> None:
    model = document["learner"]["gradient_booster"]["model"]
    model["trees"] = [{**tree, "id": index} for index, tree in enumerate(trees)]
    model["tree_info"] = [index % per_round for index in range(len(trees))]
    model["iteration_indptr"] = list(range(0, len(trees) + 1, per_round))
    model["gbtree_model_param"]["num_trees"] = str(len(trees))


def set_leaves(tree: dict[str, Any], values_by_node: np.ndarray) -> None:
    """XGBoost keeps a leaf's value where a split keeps its threshold."""
    for node in np.flatnonzero(np.array(tree["left_children"]) < 0):
        tree["split_conditions"][node] = float(values_by_node[node])


def in_target_units(document: Document, target: Target) -> None:
    """Make a booster of the standardised target predict the target itself."""
    parameters = document["learner"]["learner_model_param"]
    (start,) = np.array(orjson.loads(parameters["base_score"]), ndmin=1)
    parameters["base_score"] = str([float(target.offset + start * target.scale)])
    for tree in trees_of(document):
        set_leaves(tree, np.array(tree["split_conditions"]) * target.scale)
