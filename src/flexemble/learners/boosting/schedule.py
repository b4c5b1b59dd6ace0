"""Schedules: which value each parameter has for each tree.

In a booster's parameters, a number holds for every tree. A list as long as the booster has a value
per tree. A shorter list is stretched: smoothly, or over groups of trees if `shape` is "groups".
"""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from ...errors import UserError
from ..fit import Params
from ..space import Range

_FRACTION = Range(1e-6, 1)
# What XGBoost accepts, and lets change between trees. Zero depth would mean no limit.
PER_TREE = {
    "learning_rate": Range(1e-6, np.inf),
    "max_depth": Range(1, 64, integer=True),
    "subsample": _FRACTION,
    "colsample_bytree": _FRACTION,
    "colsample_bylevel": _FRACTION,
    "colsample_bynode": _FRACTION,
    "min_child_weight": Range(0, np.inf),
    "reg_lambda": Range(0, np.inf),
    "reg_alpha": Range(0, np.inf),
    "gamma": Range(0, np.inf),
}
# XGBoost lets one spelling silently override the other, so only one is accepted.
_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
}


def check_values(name: str, values: Any) -> None:
    """Refuse what XGBoost would reject or silently ignore."""
    if name not in PER_TREE:
        nearest = _ALIASES.get(name) or next(iter(get_close_matches(str(name), PER_TREE)), None)
        cure = f"Use {nearest!r}." if nearest else f"Choose from {', '.join(PER_TREE)}."
        raise UserError(f"{name!r} cannot be set per tree. {cure}")
    valid = PER_TREE[name]
    for value in np.ravel(np.asarray(values, dtype=object)):
        number = isinstance(value, int | float | np.number) and np.isfinite(value)
        if not (number and valid.low <= value <= valid.high) or (valid.integer and value % 1):
            kind = "a whole number" if valid.integer else "a number"
            upper = f" to {valid.high:g}" if np.isfinite(valid.high) else " up"
            raise UserError(f"{name} must be {kind} from {valid.low:g}{upper}, not {value!r}.")


def parse_schedule(schedule: Any, trees: int | None, depth: int | None) -> Params:
    """A booster's parameters from a user's data frame, list of dicts or dict of values."""
    import pandas as pd

    if not isinstance(schedule, Mapping):
        schedule = pd.DataFrame(schedule).to_dict("list")
    schedule = {name: schedule[name] for name in schedule if name != "splits"}  # A fitted one's.
    for name, values in schedule.items():
        check_values(name, values)
    params = {name: np.asarray(values).tolist() for name, values in schedule.items()}
    lengths = {len(values) for values in params.values() if isinstance(values, list)}
    if trees is None and len(lengths) != 1:
        raise UserError("Give max_trees, or a schedule whose lists all have a value per tree.")
    trees = trees or max(lengths)
    if any(not 0 < length <= trees for length in lengths):
        raise UserError(f"Each list in the schedule must have from 1 to {trees} values.")
    if depth and np.max(params.setdefault("max_depth", depth)) > depth:
        raise UserError(f"The schedule has a tree deeper than max_depth, which is {depth}.")
    return {"learning_rate": 0.3, **params, "trees": trees, "target_units": True}


def group_sizes(trees: int, groups: int) -> np.ndarray:
    """Sizes that grow geometrically, since early trees matter most."""
    extra = np.geomspace(1, max(trees / groups, 1), groups) - 1
    shares = np.cumsum(extra) / max(extra.sum(), 1e-12) if groups > 1 else np.ones(1)
    return 1 + np.diff(np.round(shares * (trees - groups)), prepend=0).astype(int)


def expand(params: Params, rounds: int) -> dict[str, np.ndarray]:
    """Each parameter's value for the first `rounds` trees. Past `trees`, the last value holds."""
    trees = params["trees"]
    columns = {}
    for name in (name for name in PER_TREE if name in params):
        values = np.array(params[name], dtype=float, ndmin=1)
        if params.get("shape") == "groups":
            values = np.repeat(values, group_sizes(trees, len(values)))
        elif len(values) != trees:
            positions = np.linspace(0, 1, trees), np.linspace(0, 1, len(values))
            values = np.interp(*positions, values)
        values = values[np.minimum(np.arange(rounds), trees - 1)]
        columns[name] = values.round().astype(int) if PER_TREE[name].integer else values
    return columns


def per_tree(params: Params, rounds: int) -> list[dict[str, Any]]:
    """`expand`, as each tree's own values."""
    columns = expand(params, rounds)
    return [{name: values[tree] for name, values in columns.items()} for tree in range(rounds)]
