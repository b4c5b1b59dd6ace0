"""Each library's trees, read into one form."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson

from .symmetric import SymmetricTree
from .trees import Tree


def xgboost_trees(document: dict[str, Any]) -> list[Tree]:
    """From XGBoost's JSON model. Its comparisons are strict."""
    model = document["learner"]["gradient_booster"]["model"]
    trees = []
    for tree, output in zip(model["trees"], model["tree_info"], strict=True):
        conditions = np.array(tree["split_conditions"], dtype=np.float32)  # A leaf's is its value.
        spans = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
        right_levels = {
            node: tree["categories"][start : start + size]
            for node, start, size in zip(*spans, strict=True)
        }
        left, right, feature, missing_left = (
            np.array(tree[name])
            for name in ("left_children", "right_children", "split_indices", "default_left")
        )
        values = conditions[:, None]
        trees.append(
            Tree(left, right, feature, conditions, missing_left, values, output, right_levels)
        )
    return trees


def lightgbm_trees(booster: Any) -> list[Tree]:
    """From LightGBM's text model, for numeric splits."""
    blocks = booster.model_to_string().partition("end of trees")[0].split("\nTree=")[1:]
    outputs = booster.num_model_per_iteration()
    return [_lightgbm_tree(block, index % outputs) for index, block in enumerate(blocks)]


def _lightgbm_tree(block: str, output: int) -> Tree:
    fields = dict(line.split("=") for line in block.splitlines() if "=" in line)
    leaves = np.array(fields["leaf_value"].split(), dtype=float)
    splits = len(leaves) - 1

    def by_node(name: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.array(fields[name].split(), dtype), np.zeros(len(leaves), dtype)])

    def children(name: str) -> np.ndarray:
        child = by_node(name, int)
        child = np.where(child < 0, splits + ~child, child)
        child[splits:] = -1
        return child

    kind = by_node("decision_type", int)
    threshold = by_node("threshold", float)
    # A split that met no missing value in training treats one as zero.
    missing_left = np.where(kind >> 2 == 2, kind & 2 > 0, threshold >= 0)
    values = np.concatenate([np.zeros(splits), leaves])[:, None]
    left, right = children("left_child"), children("right_child")
    return Tree(left, right, by_node("split_feature", int), threshold, missing_left, values, output)


def catboost_trees(model: Any) -> list[SymmetricTree]:
    """From CatBoost's symmetric trees over numbers, where missing values count as the lowest."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json")
        document = orjson.loads(path.read_bytes())
    trees = []
    for tree in document["oblivious_trees"]:
        splits = tree["splits"] or []
        features = [split["float_feature_index"] for split in splits]
        borders = [split["border"] for split in splits]
        leaves = np.reshape(tree["leaf_values"], (2 ** len(splits), -1))
        trees.append(SymmetricTree(features, borders, leaves))
    return trees


def sklearn_tree(estimator: Any, factor: float) -> Tree:
    """From a fitted decision tree, its values times `factor`."""
    tree = estimator.tree_
    values = tree.value[:, 0, :] * factor
    left, right = tree.children_left, tree.children_right
    return Tree(left, right, tree.feature, tree.threshold, tree.missing_go_to_left, values)
