"""Search spaces. Every dimension maps to and from the unit interval."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UserError


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    integer: bool = False
    step: float | None = None

    def value(self, unit: float) -> float:
        low, high = self._ends
        value = low + float(np.clip(unit, 0, 1)) * (high - low)
        return self.snap(np.exp(value) if self.log else value)

    def snap(self, value: float) -> float:
        if self.step and not self.integer:
            value = round(round(value / self.step) * self.step, 12)
        value = float(np.clip(value, self.low, self.high))
        return round(value) if self.integer else value

    def unit(self, value: float) -> float:
        low, high = self._ends
        value = float(np.clip(value, self.low, self.high))
        return ((np.log(value) if self.log else value) - low) / (high - low) if high > low else 0.5

    @property
    def _ends(self) -> tuple[float, float]:
        # Half a unit more at each end makes the extreme integers as likely as the rest.
        margin = 0.499 if self.integer else 0
        low = self.low - margin
        high = self.high + margin
        return (np.log(low), np.log(high)) if self.log else (low, high)


@dataclass(frozen=True)
class Choice:
    options: tuple[Any, ...]

    def value(self, unit: float) -> Any:
        return self.options[int(np.clip(unit * len(self.options), 0, len(self.options) - 1))]

    def unit(self, value: Any) -> float:
        return (self.options.index(value) + 0.5) / len(self.options)


Space = dict[str, Range | Choice]
SWITCH = Choice((False, True))
# How far a neighbour lies from its parent.
MOVED_SHARE = 0.5  # Of the ranges.
MOVE_DEVIATION = 0.25  # As a share of the range.
REDRAWN_SHARE = 0.3  # Of the choices.


def repeated(ranges: Mapping[str, Range], count: int) -> Space:
    """`count` dimensions per parameter, named `NAME/0`...: one for each tree, group or knot."""
    return {f"{name}/{index}": ranges[name] for name in ranges for index in range(count)}


def gather(values: Mapping[str, Any]) -> dict[str, Any]:
    """Each repeated parameter's values as one list."""
    params: dict[str, Any] = {}
    for key, value in values.items():
        name, slash, _ = key.partition("/")
        params[name] = [*params.get(name, []), value] if slash else value
    return params


def values_at(space: Space, point: np.ndarray) -> dict[str, Any]:
    return {name: space[name].value(unit) for name, unit in zip(space, point, strict=True)}


def point_of(space: Space, values: dict[str, Any]) -> np.ndarray:
    return np.array([dimension.unit(values[name]) for name, dimension in space.items()])


def mutate(space: Space, values: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """A neighbour: about half the ranges move, and now and then a choice is drawn again."""
    mutated = dict(values)
    for name, dimension in space.items():
        is_unset = name not in values or isinstance(values[name], list)  # Or a ramp.
        if is_unset or (isinstance(dimension, Choice) and rng.random() < REDRAWN_SHARE):
            mutated[name] = dimension.value(rng.random())
        elif isinstance(dimension, Range) and rng.random() < MOVED_SHARE:
            moved = dimension.unit(values[name]) + rng.normal(0, MOVE_DEVIATION)
            mutated[name] = dimension.value(moved)
    return mutated


def parse_dimension(name: str, written: Any) -> Range | Choice:
    """From a user's list of choices, `(low, high)` or `(low, high, "log")`."""
    match written:
        case list() if written:
            return Choice(tuple(v.item() if isinstance(v, np.generic) else v for v in written))
        case (int() | float() as low, int() | float() as high, *rest) if low <= high and (
            not rest or (rest == ["log"] and low > 0)
        ):
            return Range(low, high, bool(rest), isinstance(low, int) and isinstance(high, int))
    raise UserError(
        f"The space of {name!r} must be a list of choices, (low, high) or (low, high, 'log') "
        f"with a positive low, not {written!r}."
    )
