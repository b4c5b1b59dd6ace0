"""Columns whose cells each name one of a set of levels."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

from ..cells import loose_level
from .base import Column


@dataclass(frozen=True)
class Category(Column):
    """A cell's feature is its position among `levels`, which run from commonest to rarest.

    With `other`, any level that is not among them has the next code, `len(levels)`. Without it,
    as in schemas of format 1, such a level is NaN, like a missing cell.
    """

    kind = "category"
    levels: tuple[str, ...] = ()
    other: bool = False

    @property
    def example(self) -> str:
        return self.levels[0] if self.levels else "example"

    @property
    def level_count(self) -> int:
        return len(self.levels) + 1 if self.other else len(self.levels)

    @cached_property
    def _codes(self) -> dict[str | None, tuple[float]]:
        return {level: (float(code),) for code, level in enumerate(self.levels)}

    @cached_property
    def _loose_codes(self) -> dict[str, tuple[float]]:
        keys = list(map(_loose_code, self.levels))
        counts = Counter(keys)
        return {key: (float(code),) for code, key in enumerate(keys) if counts[key] == 1}

    def encode(self, value: Any) -> tuple[float]:
        if type(value) is str and (code := self._codes.get(value)):
            return code
        if (level := self.parse(value)) is None:
            return (nan,)
        return self._codes.get(level) or self._code_of_unlisted(level)

    def _code_of_unlisted(self, level: str) -> tuple[float]:
        if code := self._loose_codes.get(_loose_code(level)):
            return code
        return (float(len(self.levels)),) if self.other else (nan,)


def _loose_code(level: str) -> str:
    """pandas and spreadsheets read the code 02134 as 2134."""
    return (level.lstrip("0") or "0") if level.isdecimal() else loose_level(level)
