"""XGBoost, with one configuration for all trees or with ramps from the first tree to the last."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...problem.rows import Rows
from ..boosting.schedule import expand
from ..family import Family, Workload
from ..fit import Fit, Params, Resources
from ..space import Range, Space, repeated
from ..wrapped import on_effects

_SAMPLING_AND_PENALTIES: Space = {
    "subsample": Range(0.5, 1),
    "colsample_bytree": Range(0.25, 1),
    "min_child_weight": Range(0.1, 30, log=True),
    "reg_lambda": Range(0.01, 30, log=True),
}


@dataclass(frozen=True)
class Booster(Family):
    """What the families that make one plain XGBoost model share."""

    device: str = "cpu"

    depth_parameter = "max_depth"
    learns_roots = False
    adapts_to_time = False
    preload = ("xgboost",)

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        from ..boosting.booster import BoosterFit

        return BoosterFit({**params, "device": self.device}, rows, resources)

    def start(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        # Nothing else wraps it, so that without effects it is a plain XGBoost model.
        start = partial(self.new_fit, params, resources=resources)
        return on_effects(start, rows) if params.get("effects") else start(rows)

    def schedule(self, params: Params, rounds: int) -> dict[str, np.ndarray]:
        return expand(params, rounds)

    @property
    def uses_gpu(self) -> bool:
        return self.device != "cpu"

    def on_device(self, device: str) -> Family:
        return replace(self, device=device)


class XGBoost(Booster):
    name = "xgboost"

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        shape = {
            "learning_rate": workload.learning_rate(0.09),
            "max_depth": 4 if workload.is_small else 6,
        }
        return {30: {**_usual(workload), **shape}}

    def space(self, rows: Rows) -> Space:
        return {
            "learning_rate": Range(0.015, 0.3, log=True),
            "max_depth": Range(2, 10, integer=True),
            **_SAMPLING_AND_PENALTIES,
        }


class RampedBooster(Booster):
    """The rate and the depth change over the first `trees` rounds, and then hold."""

    name = "flexible"

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        rates = [workload.learning_rate(0.16), workload.learning_rate(0.08)]
        return {40: {**_usual(workload), "learning_rate": rates, "max_depth": [2, 7], "trees": 100}}

    def space(self, rows: Rows) -> Space:
        ramps = {
            "learning_rate": Range(0.015, 0.4, log=True),
            "max_depth": Range(1, 10, integer=True),
        }
        return {
            **repeated(ramps, 2),
            "trees": Range(30, 600, log=True, integer=True),
            **_SAMPLING_AND_PENALTIES,
        }


class RefinedBooster(Booster):
    """A booster of fixed size whose trees are improved together, for the booster search."""

    name = "refined"

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        from ..boosting.refined import RefinedFit

        return RefinedFit({**params, "device": self.device}, rows, resources)


def _usual(workload: Workload) -> Params:
    return {
        "stop": True,
        "trees": 1,
        "max_bin": workload.bins + 1,
        "subsample": 0.85,
        "colsample_bytree": 0.6,
        # It counts the Hessian, which is at most a quarter a row for classes.
        "min_child_weight": 0.3 if workload.rows.classes else 1.0,
        "reg_lambda": 1.0,
    }


FAMILIES = [XGBoost(), RampedBooster(), RefinedBooster()]
