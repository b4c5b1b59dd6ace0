"""Ranking features by what they gain in a small, quick booster."""

from typing import Any

import numpy as np

from ...problem.losses import Loss
from ...problem.rows import Rows

_SMALL_BOOSTER = {
    "learning_rate": 0.25,
    "num_leaves": 12,
    "min_data_in_leaf": 8,
    "max_bin": 31,
    "feature_fraction": 0.5,  # Or the best feature would hide those that resemble it.
}
_TREES = 30
_LEAST_ROUNDS = 8


def feature_gains(rows: Rows, matrix: np.ndarray) -> np.ndarray:
    import lightgbm

    settings = {**lightgbm_settings(rows.loss.for_screening), **_SMALL_BOOSTER}
    data = lightgbm.Dataset(matrix, rows.y, weight=rows.sample_weight)
    rounds = max(_LEAST_ROUNDS, _TREES // rows.loss.margin_count)
    return lightgbm.train(settings, data, rounds).feature_importance("gain")


def lightgbm_settings(loss: Loss, threads: int = 1) -> dict[str, Any]:
    return {
        "objective": loss.lightgbm_objective,
        "num_class": loss.margin_count,
        "num_threads": threads,
        "verbosity": -1,
        "force_col_wise": True,  # Or LightGBM would time both ways, and results could differ.
        "metric": "none",
    }
