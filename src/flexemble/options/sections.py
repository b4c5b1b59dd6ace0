"""The options under headings, for `--help` and `help(flexemble.train)`."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from . import DecisionOptions, Options
from .table import ReadOptions

SECTIONS = {
    "What to predict": ["target", "task", "positive", "keep_label", "drop", "weight", "exposure"],
    "What to optimise": ["metric", "quantiles", "monotone"],
    "The search": ["time_budget", "trials", "method", "families", "members", "seed"],
    "Validation": ["folds", "group", "time", "time_gap", "horizon", "time_order", "test"],
    "When to predict the positive class": list(DecisionOptions.model_fields),
    "Limits on the model": ["max_splits", "max_trees", "max_depth", "max_size", "max_latency_ms"],
    "MLflow and retraining": ["name", "experiment", "registers", "promote", "refit", "resume"],
    "Reading the file": list(ReadOptions.model_fields),
    "Machines": ["jobs", "scheduler", "device", "trial_timeout"],
    "Booster and published searches": [
        "without",
        "ranges",
        "scenario",
        "sampler",
        "rounding",
        "tree_groups",
    ],
}


def taking_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Spell out a function's `**options` in its signature and docstring, for help and Tab."""
    signature = inspect.signature(function)
    *parameters, _ = signature.parameters.values()
    lines = [inspect.getdoc(function) or ""]
    for heading, names in SECTIONS.items():
        lines += ["", f"{heading}:"]
        for name in names:
            field = Options.model_fields[name]
            keyword = field.alias or name
            lines += textwrap.wrap(
                f"{keyword}: {field.description}",
                88,
                initial_indent="    ",
                subsequent_indent=" " * 8,
            )
            if keyword not in signature.parameters:
                kind = inspect.Parameter.KEYWORD_ONLY
                parameters.append(inspect.Parameter(keyword, kind, default=field.default))
    parameters.append(inspect.Parameter("config", inspect.Parameter.KEYWORD_ONLY, default=None))
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    function.__doc__ = "\n".join(lines)
    return function
