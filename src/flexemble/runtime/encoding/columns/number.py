"""Columns of numbers."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from math import inf, isfinite, nan
from typing import Any

import numpy as np

from ..cells import EXACT_INTEGERS, TRUTHS, CellError, loose_level, parse_number, parse_truth
from ..durations import duration_seconds
from .base import Column

# Features are clipped here, so that even their squares are finite in float32.
LARGEST_FEATURE = 1e18


@dataclass(frozen=True)
class Number(Column):
    """A cell's feature is its value, less `offset` and over `scale`.

    `stray` holds a digest of each text that training found among the numbers. Those texts are
    missing cells, and any other is an error. A `lenient` column, of format 1, takes any text for
    a missing cell.
    """

    kind = "number"
    decimal: str = "."
    thousands: str = ""
    unit: str = ""  # What follows each number, as in "12 kg".
    unit_seconds: int = 0  # For lengths of time, the seconds in one of the column's units.
    stray: tuple[str, ...] = ()
    lenient: bool = False
    yes_no: bool = False  # Training had only 1 and 0, which may be given as yes and no.
    offset: float = 0
    scale: float = 1.0
    typical: float = 1.0

    @property
    def example(self) -> float:
        return self.typical

    @cached_property
    def marked_numbers(self) -> frozenset[float]:
        numbers = set()
        for marker in self.missing:
            try:
                numbers.add(parse_number(marker, self.decimal, self.thousands))
            except CellError:
                continue
        return frozenset(numbers)

    def parse(self, value: Any) -> float:
        bare = value
        if self.unit and isinstance(value, str):
            bare = value.strip().removesuffix(self.unit)
        try:
            number = parse_number(bare, self.decimal, self.thousands)
        except CellError as error:
            if (type(error) is CellError and self._is_stray(bare)) or self._is_marked(bare):
                return nan
            if self.yes_no and isinstance(value, str) and value.strip().lower() in TRUTHS:
                return parse_truth(value)
            if not self.unit_seconds or (seconds := duration_seconds(value)) is None:
                raise
            number = seconds / self.unit_seconds
        if self.unit_seconds and isinstance(value, dt.timedelta | np.timedelta64):
            number /= self.unit_seconds
        return nan if number in self.marked_numbers else number

    @cached_property
    def _stray_digests(self) -> frozenset[str]:
        return frozenset(self.stray)

    def _is_stray(self, value: Any) -> bool:
        if not isinstance(value, str):
            return False
        return self.lenient or (bool(self.stray) and digest(value) in self._stray_digests)

    def encode(self, value: Any) -> tuple[float]:
        kind = type(value)
        if self.missing or not (kind is float or (kind is int and abs(value) < EXACT_INTEGERS)):
            value = self.parse(value)
        feature = (value - self.offset) / self.scale
        if -LARGEST_FEATURE <= feature <= LARGEST_FEATURE:
            return (feature,)
        return (LARGEST_FEATURE * (1 if feature > 0 else -1) if isfinite(value) else nan,)

    def floats(self, series: Any) -> np.ndarray | None:
        """The parsed cells of a column that is numeric already, unless float64 would round them."""
        if series.dtype.kind not in "fiub":
            return None
        numbers = series.to_numpy(np.float64, na_value=nan)
        if series.dtype.kind in "iu" and (np.abs(numbers) >= EXACT_INTEGERS).any():
            return None
        if self.marked_numbers:
            return np.where(np.isin(numbers, list(self.marked_numbers)), nan, numbers)
        return numbers

    def encode_all(self, series: Any) -> np.ndarray:
        numbers = self.floats(series)
        if numbers is None or abs(self.offset) >= EXACT_INTEGERS:
            return super().encode_all(series)
        return self._features(numbers)

    def encode_cells(self, cells: Sequence[Any]) -> np.ndarray:
        numbers = self._plain_numbers(cells)
        return super().encode_cells(cells) if numbers is None else self._features(numbers)

    def _plain_numbers(self, cells: Sequence[Any]) -> np.ndarray | None:
        """None unless `float` reads every cell as `parse` would."""
        kinds = set(map(type, cells))
        if self.missing or self.unit or abs(self.offset) >= EXACT_INTEGERS:
            return None
        if kinds == {str} and self.thousands != "." and "_" not in "".join(cells):
            cells = [cell or "nan" for cell in cells]
        elif not kinds <= {float, int, type(None)}:
            return None
        try:
            numbers = np.array(cells, np.float64)
        except ValueError, OverflowError:
            return None
        return None if (np.abs(numbers) >= EXACT_INTEGERS).any() else numbers

    def _features(self, numbers: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            features = (numbers - self.offset) / self.scale
        np.clip(features, -LARGEST_FEATURE, LARGEST_FEATURE, out=features)
        features[np.abs(numbers) == inf] = nan
        return features[:, None]


def digest(text: str) -> str:
    """Enough to know a stray text again. The text itself could be a remark about a person."""
    return blake2b(loose_level(text).encode(errors="replace"), digest_size=6).hexdigest()
