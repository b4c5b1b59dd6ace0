"""Category levels by name, in a file for stock XGBoost.

XGBoost then matches a frame's categories by name, and not by the codes they happen to have. It
refuses a name that it lacks, so one more level stands for all the rare and new ones.
"""

import numpy as np
import pandas as pd
import xgboost

from ..learners.boosting.documents import Document, as_document, trees_of
from ..runtime.encoding.columns import Category
from ..runtime.model import Model

OTHER_LEVEL = "(other)"


def name_levels(document: Document, model: Model, probes: pd.DataFrame) -> None:
    """XGBoost writes names only for a model that it grew from a frame, so one is grown."""
    frame = probes.copy()
    for feature, column in enumerate(model.schema.columns):
        if isinstance(column, Category):
            names = list(dict.fromkeys([*column.levels, OTHER_LEVEL]))
            frame[column.name] = pd.Categorical(frame[column.name], pd.Index(names, object))
            for tree in trees_of(document):
                _route_as_unknown(tree, feature, column, range(column.level_count, len(names)))
    matrix = xgboost.DMatrix(frame, np.zeros(len(frame)), enable_categorical=True)
    grown = as_document(xgboost.train({"max_depth": 1}, matrix, 1))
    trees, named = (each["learner"]["gradient_booster"]["model"] for each in (document, grown))
    trees["cats"] = named["cats"]


def _route_as_unknown(tree: Document, feature: int, column: Category, codes: range) -> None:
    """Send these codes where the model sends an unknown level. Those listed at a node go right."""
    listed = []
    segments = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    for node, (start, size) in zip(tree["categories_nodes"], segments, strict=True):
        own = tree["categories"][start : start + size]
        goes_right = len(column.levels) in own if column.other else not tree["default_left"][node]
        is_on_column = tree["split_indices"][node] == feature
        listed.append([*own, *codes] if is_on_column and goes_right else own)
    tree["categories"] = [code for own in listed for code in own]
    tree["categories_sizes"] = [len(own) for own in listed]
    tree["categories_segments"] = np.cumsum([0, *tree["categories_sizes"]])[:-1].tolist()
