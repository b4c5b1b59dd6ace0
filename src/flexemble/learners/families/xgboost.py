"""The families that make one plain XGBoost model."""

from dataclasses import dataclass, replace
from functools import partial

from ...problem.rows import Rows
from ..family import Family, Workload
from ..fit import Fit, Params, Resources
from ..space import Range, Space


@dataclass(frozen=True)
class Booster(Family):
    """What the families that make one plain XGBoost model share."""

    device: str = "cpu"

    depth_parameter = "max_depth"
    learns_roots = False
    adapts_to_time = False
    learns_quantiles = True
    preload = ("xgboost",)

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        from ..boosting.booster import BoosterFit

        return BoosterFit({**params, "device": self.device}, rows, resources)

    def start(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        # Nothing else wraps it, so that without effects it is a plain XGBoost model.
        start = partial(self.new_fit, params, resources=resources)
        return self.start_outermost(start, params, rows)

    @property
    def uses_gpu(self) -> bool:
        return self.device != "cpu"

    def on_device(self, device: str) -> Family:
        return replace(self, device=device)


class XGBoost(Booster):
    name = "xgboost"
    keeps_monotone = True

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
            "subsample": Range(0.5, 1),
            "colsample_bytree": Range(0.25, 1),
            "min_child_weight": Range(0.1, 30, log=True),
            "reg_lambda": Range(0.01, 30, log=True),
        }


class PrunedBooster(Booster):
    """A booster of so many splits, whose trees find their own sizes."""

    name = "flexible"

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        from ..pruning.fit import PrunedFit

        if len(rows) > (count := params.get("rows", len(rows))):
            rows = rows.cached(("sample", count), partial(rows.sample, count, resources.seed))
        return PrunedFit(params, rows, resources)

    @property
    def uses_gpu(self) -> bool:
        return False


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
        "min_child_weight": 0.3 if workload.rows.classes else workload.dispersion**2,
        "reg_lambda": workload.dispersion,
    }


FAMILIES = [XGBoost(), PrunedBooster(), RefinedBooster()]
