"""Making sure that the workers have the device that was asked for."""

import json
from dataclasses import replace
from functools import partial

import numpy as np

from ..errors import UserError
from ..problem.problem import Problem
from .workers import Workers


def require_device(workers: Workers, device: str, problem: Problem) -> None:
    # Every job needs a problem, and a few rows are quicker to hand over.
    workers.share(replace(problem, rows=problem.rows.sample(100), folds=()))
    if not workers.submit(partial(_trains_on, device=device), 120).result():
        raise UserError(
            f"XGBoost finds no {device} device. Check the GPU, its driver, and that the xgboost "
            "package has GPU support; or leave the device at cpu."
        )


def _trains_on(_: object, device: str) -> bool:
    """Without a GPU, XGBoost only warns and uses the CPU, so ask it what it used."""
    import xgboost

    try:
        booster = xgboost.train({"device": device}, xgboost.DMatrix(np.eye(2), np.arange(2)), 1)
    except xgboost.core.XGBoostError:
        return False
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"] != "cpu"
