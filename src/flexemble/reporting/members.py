"""A member's kind and settings, in words that need no knowledge of our source."""

from collections.abc import Mapping
from typing import Any

from .text import figure

_FAMILIES = {
    "xgboost": "XGBoost",
    "flexible": "XGBoost, pruned",
    "refined": "XGBoost, leaves refitted",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "forest": "forest of trees",
    "linear": "linear model",
    "spline": "spline model",
    "kernel": "Gaussian process",
    "network": "neural network",
    "prior": "a constant",
    "svm": "support vector machine",
}
# A library's own parameters keep their names, since its manual explains them. Ours are put in
# words, and are left out where they are zero or switched off.
_PHRASES = {
    "around_mean": "quantiles set around the mean",
    "centres": "at most {} inducing points",
    "columns": "the best {} columns",
    "decay": "weight decay {}",
    "effects": "learnt effects of any ids, words or places",
    "extra": "extremely randomised trees",
    "half_life": "row weights halve every {} horizons",
    "huber": "Huber width {}",
    "iterations": "{} iterations",
    "knots": "{} knots",
    "layers": "{} hidden layer(s)",
    "noise": "noise × {}",
    "one_hot": "one-hot categories",
    "pairs": "{} features from pairs of columns",
    "pieces": "learnt curves of {} pieces",
    "power": "learns the target to the power {}",
    "refit": "penalty on refitted leaves {}",
    "regrow": "trees grown again {} time(s)",
    "scale": "inverse length scales × {}",
    "splits": "at most {} splits",
    "stop": "early stopping",
    "teacher_weight": "weight {} on rows distilled from larger models",
    "trend": "on top of a trend",
    "width": "{} units a layer",
}
_CHOICES = {
    ("clocks", "held"): "time columns kept within their training range",
    ("clocks", "hidden"): "without time columns",
    ("pairs", "derived"): "with derived features",
    ("pairs", "summaries"): "summaries of any related columns",
    ("view", "both"): "columns as ranks and values",
    ("view", "hinges"): "columns as linear splines",
    ("view", "linear"): "standardised columns",
    ("view", "quantile"): "columns as ranks",
    ("view", "robust"): "columns with outliers drawn in",
}
# These steer the fitting, and say little about the model. members.json has them.
_INTERNAL = {"device", "distances", "final_passes", "mean_correction", "passes", "published"}
_INTERNAL |= {"final_rounds", "rows", "shape", "target_units"}


def family_text(family: str) -> str:
    return _FAMILIES.get(family, family.removeprefix("custom-"))


def settings_text(params: Mapping[str, Any], family: str) -> str:
    if family.startswith("custom-"):  # The user's own parameters may share a name with ours.
        return ", ".join(f"{name}={_short(value)}" for name, value in params.items())
    hidden = set(_INTERNAL)
    if params.get("stop") or "splits" in params:  # Then the fit decides how many trees there are.
        hidden.add("trees")
    phrases = [_phrase(name, value) for name, value in params.items() if name not in hidden]
    return ", ".join(filter(None, phrases))


def _phrase(name: str, value: Any) -> str:
    if isinstance(value, str) and (name, value) in _CHOICES:
        return _CHOICES[name, value]
    if name in _PHRASES:
        return _PHRASES[name].format(_short(value)) if value else ""
    return f"{name}={_short(value)}"


def _short(value: Any) -> str:
    if isinstance(value, list) and len(value) > 3:
        return f"[{_short(value[0])} … {_short(value[-1])}]"
    if isinstance(value, list):
        return f"[{', '.join(map(_short, value))}]"
    return figure(value, 3) if isinstance(value, float) else str(value)
