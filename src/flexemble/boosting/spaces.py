"""What the booster searches tune, and how their values become schedules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import UserError
from ..evaluation.fit import Params
from ..search.space import Range, Space
from .schedule import PER_TREE, check_values

# Ørebæk (2021), section 5.
SCENARIOS = {
    1: ("learning_rate",),
    2: ("max_depth",),
    3: ("learning_rate", "max_depth", "subsample"),
    4: ("learning_rate", "max_depth", "subsample", "colsample_bytree"),
}


def thesis_ranges(scenario: int, depth: int) -> dict[str, Range]:
    ranges = {
        "learning_rate": Range(0.01, 1),
        "max_depth": Range(1, depth, integer=True),
        "subsample": Range(0.6, 1),
        "colsample_bytree": Range(0.8, 1),
    }
    return {name: ranges[name] for name in SCENARIOS[scenario]}


def user_ranges(ranges: Mapping[str, tuple[float, float]], depth: int) -> dict[str, Range]:
    """Checked. One that spans orders of magnitude is searched by its logarithm."""
    for name, (low, high) in ranges.items():
        check_values(name, [low, high])
        if low > high:
            raise UserError(f"The range of {name} must go from low to high, not {low}:{high}.")
        if name == "max_depth" and high > depth:
            raise UserError(f"The range of max_depth passes the limit of {depth}: raise max_depth.")
    return {
        name: Range(low, high, log=0 < low < high / 100, integer=PER_TREE[name].integer)
        for name, (low, high) in ranges.items()
    }


def rounded(ranges: Mapping[str, Range], step: float | None) -> dict[str, Range]:
    return {name: replace(dimension, step=step) for name, dimension in ranges.items()}


def repeated(ranges: Mapping[str, Range], count: int) -> Space:
    """`count` dimensions per parameter: one for each tree, group or knot."""
    return {f"{name}/{index}": ranges[name] for name in ranges for index in range(count)}


def gather(values: Mapping[str, Any]) -> Params:
    """The inverse of `repeated`: each parameter's values as a list."""
    params: Params = {}
    for key, value in values.items():
        name, slash, _ = key.partition("/")
        params[name] = [*params.get(name, []), value] if slash else value
    return params
