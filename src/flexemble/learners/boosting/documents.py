"""XGBoost's JSON form of a model, in which trees can be read and changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import xgboost

from ...runtime.encoding import Target

Document = dict[str, Any]
_LARGEST_FLOAT = b"3.4028234E38"


def as_document(booster: xgboost.Booster) -> Document:
    # Trees grown on a GPU can split at minus infinity, which JSON has no word for.
    return orjson.loads(booster.save_raw("json").replace(b"Infinity", _LARGEST_FLOAT))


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
    if target.form == "positive":  # Its leaves add to the logarithm.
        _rescale(document, 0, target.scale, leaf_factor=1)
    else:
        _rescale(document, target.offset, target.scale, leaf_factor=target.scale)


def for_the_other_class(document: Document) -> None:
    """Make a booster of two classes give the first one's probability."""
    _rescale(document, 1, -1, leaf_factor=-1)


def name_features(document: Document, names: Sequence[str]) -> None:
    """XGBoost takes no name twice, and none with a square bracket or a less-than sign."""
    written: dict[str, None] = {}
    for name in names:
        name = name.replace("[", "(").replace("]", ")").replace("<", "(less than)")
        while name in written:
            name += "_"
        written[name] = None
    document["learner"]["feature_names"] = list(written)


def _rescale(document: Document, offset: float, factor: float, leaf_factor: float) -> None:
    parameters = document["learner"]["learner_model_param"]
    starts = np.array(orjson.loads(parameters["base_score"]), ndmin=1)
    parameters["base_score"] = str((offset + starts * factor).tolist())
    for tree in trees_of(document):
        set_leaves(tree, np.array(tree["split_conditions"]) * leaf_factor)
