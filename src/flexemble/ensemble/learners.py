"""Every family of learner by name. Libraries are imported only where a fit is made."""

from functools import partial
from importlib import import_module

from ..evaluation.fit import Fit, Learner, Params
from ..problem.problem import Lesson, Problem, Rows

_HOMES = {
    "xgboost": "..boosting.booster:BoosterFit",
    "flexible": "..boosting.booster:BoosterFit",
    "polished": "..boosting.polished:PolishedFit",
    "lightgbm": ".members.lightgbm:LightgbmFit",
    "catboost": ".members.catboost:CatboostFit",
    "forest": ".members.forest:forest",
    "linear": ".members.sklearn:linear",
    "spline": ".members.sklearn:linear",
    "lasso": ".members.sklearn:lasso",
    "kernel": ".members.kernel:KernelFit",
    "svm": ".members.kernel:SupportVectorFit",
    "network": ".members.network:network",
    "prior": ".members.targets:PriorFit",
}
BOOSTERS = ("xgboost", "flexible", "polished")


def start_fit(family: str, params: Params, rows: Rows, seed: int, device: str = "cpu") -> Fit:
    """A member's `params` may cap its `rows`, and have it learn a `power` of the target."""
    module, name = _HOMES[family].split(":")
    learner = getattr(import_module(module, __package__), name)
    if family in BOOSTERS:
        return learner({**params, "device": device}, rows, seed)
    params = dict(params)
    if (most := params.pop("rows", len(rows))) < len(rows):
        rows = rows.cached(("sample", most), partial(rows.sample, most, seed))
    if (power := params.pop("power", 1)) != 1:
        from .members.targets import RootFit

        return RootFit(learner, power, params, rows, seed)
    return learner(params, rows, seed)


def make_lesson(problem: Problem, fold: int | None, count: int, seconds: float) -> Lesson:
    from .teacher import teach

    return teach(problem, fold, count, seconds)


def built_in_learners(device: str = "cpu") -> dict[str, Learner]:
    return {family: partial(start_fit, family, device=device) for family in _HOMES}
