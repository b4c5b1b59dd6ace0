"""Asking the workers what they can train: which device, and which libraries."""

import json
from collections.abc import Iterable
from functools import partial

import numpy as np

from ..errors import UserError
from ..learners.family import Family
from .workers import STARTING_TIMEOUT, Workers


def require_device(workers: Workers, device: str) -> None:
    if not workers.submit(partial(_trains_on, device=device), 120, uses_gpu=True).result():
        raise UserError(
            f"XGBoost finds no {device} device. Check the GPU, its driver, and that the xgboost "
            "package has GPU support; or leave the device at cpu."
        )


def unusable_families(workers: Workers, families: Iterable[Family]) -> dict[str, str]:
    """By name, why the workers cannot train it."""
    job = partial(_obstacles, families=list(families))
    return workers.submit(job, STARTING_TIMEOUT).result()


def _obstacles(_: object, families: list[Family]) -> dict[str, str]:
    return {family.name: obstacle for family in families if (obstacle := family.obstacle())}


def _trains_on(_: object, device: str) -> bool:
    """Without a GPU, XGBoost only warns and uses the CPU, so ask it what it used."""
    import xgboost

    try:
        booster = xgboost.train({"device": device}, xgboost.DMatrix(np.eye(2), np.arange(2)), 1)
    except xgboost.core.XGBoostError:
        return False
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"] != "cpu"
