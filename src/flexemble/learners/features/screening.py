"""Ranking features by what they gain in a small, quick booster."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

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
    """All zero where LightGBM cannot load."""
    if lightgbm_obstacle():
        return np.zeros(matrix.shape[1])
    import lightgbm

    loss = rows.loss.for_screening
    settings = {**lightgbm_settings(), **loss.lightgbm_settings[0], **_SMALL_BOOSTER}
    data = lightgbm.Dataset(matrix, rows.y, weight=rows.sample_weight)
    rounds = max(_LEAST_ROUNDS, _TREES // loss.margin_count)
    return lightgbm.train(settings, data, rounds).feature_importance("gain")


def small_booster_fit(matrix: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's gain, and each row's residual. All zero where LightGBM cannot load."""
    if lightgbm_obstacle():
        return np.zeros(matrix.shape[1]), np.zeros(len(matrix))
    import lightgbm

    settings = {**lightgbm_settings(), **_SMALL_BOOSTER, "max_bin": 255}
    booster = lightgbm.train(settings, lightgbm.Dataset(matrix, values), 2 * _TREES)
    return booster.feature_importance("gain"), values - booster.predict(matrix, num_threads=1)


@cache
def lightgbm_obstacle() -> str | None:
    """Unlike the other libraries, LightGBM's package does not bring the OpenMP that it needs."""
    try:
        import_module("lightgbm")
    except (ImportError, OSError) as error:
        cause = str(error).strip().partition("\n")[0]
        return (
            f"LightGBM cannot load ({cause}). It needs the system's OpenMP: "
            "`apt-get install libgomp1`, or on macOS `brew install libomp`."
        )
    return None


def lightgbm_settings(threads: int = 1) -> dict[str, Any]:
    return {
        "num_threads": threads,
        "verbosity": -1,
        "force_col_wise": True,  # Or LightGBM would time both ways, and results could differ.
        "metric": "none",
    }
