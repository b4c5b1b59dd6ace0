"""Columns whose cells each name one of a set of levels."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

import numpy as np

from ..cells import NONE, TRUTHS, AmbiguousCellError, loose_level, parse_level
from ..frames import quoted
from .base import Column

# The one sign of a missing cell that also names things: North America, Namibia, sodium.
NA = "NA"
DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)[.,][0-9]+")

Code = tuple[float]


@dataclass(frozen=True)
class Category(Column):
    """A cell's feature is its position among `levels`, which run from commonest to rarest.

    With `other`, any level that is not among them has the next code, `len(levels)`. Without it,
    as in schemas of format 1, such a level is NaN, like a missing cell.
    """

    kind = "category"
    levels: tuple[str, ...] = ()
    other: bool = False
    na_is_level: bool = False
    null_is_none: bool = False  # Training had the level "None", and no missing cell.
    zeros_matter: bool = False  # "4.1" and "4.10" are two levels.
    text_only: bool = False  # Training had both as text, so the number 4.1 could be either.

    @property
    def example(self) -> str:
        return self.levels[0] if self.levels else "example"

    @property
    def level_count(self) -> int:
        return len(self.levels) + 1 if self.other else len(self.levels)

    def parse(self, value: Any) -> str | None:
        level = parse_level(value)
        if level in self.missing:
            return None
        if (self.na_is_level or self.zeros_matter) and isinstance(value, str):
            text = value.strip()
            if (self.na_is_level and text == NA) or (self.zeros_matter and DECIMAL.fullmatch(text)):
                return text
        return level

    def encode(self, value: Any) -> Code:
        if type(value) is str and (code := self._codes.get(value)):
            return code
        if (level := self.parse(value)) is None:
            return self.encode(NONE) if self.null_is_none else (nan,)
        if self.zeros_matter and isinstance(value, float | np.floating):
            level = self._spelling_of_number(level)
        return self._codes.get(level) or self._code_of_unlisted(level)

    def _code_of_unlisted(self, level: str) -> Code:
        if code := self._loose_codes.get(_loose_code(level)):
            return code
        if code := self._truth_codes.get(TRUTHS.get(level.lower())):
            return code
        # If the training table came through pandas, its "None" cells were the missing ones.
        if not self.other or level == NONE:
            return (nan,)
        return (float(len(self.levels)),)

    def _spelling_of_number(self, number: str) -> str:
        """The level that lost its trailing zeros when it was turned into this number."""
        spellings = self._spellings.get(number, [])
        if len(spellings) > 1 and self.text_only:
            raise AmbiguousCellError(f"could be any of {quoted(spellings)}, so give it as text")
        return spellings[0] if len(spellings) == 1 else number

    @cached_property
    def _codes(self) -> dict[str, Code]:
        return {level: (float(code),) for code, level in enumerate(self.levels)}

    @cached_property
    def _loose_codes(self) -> dict[str, Code]:
        keys = list(map(_loose_code, self.levels))
        counts = Counter(keys)
        return {key: (float(code),) for code, key in enumerate(keys) if counts[key] == 1}

    @cached_property
    def _spellings(self) -> dict[str | None, list[str]]:
        spellings: dict[str | None, list[str]] = {}
        for level in self.levels:
            spellings.setdefault(parse_level(level), []).append(level)
        return spellings

    @cached_property
    def _truth_codes(self) -> dict[float | None, Code]:
        """Where the column answers yes or no, the code of each answer, by 1.0 and 0.0."""
        words = {level.lower() for level in self.levels}
        # Beside other levels, a T or a 1 is only a letter or a number. "Yes" and "No" are not.
        has_both_words = words >= {"yes", "no"} or words >= {"true", "false"}
        if not has_both_words and not words <= TRUTHS.keys():
            return {}
        codes: dict[float | None, Code] = {}
        for level, code in self._codes.items():
            if level.lower() in TRUTHS:
                codes.setdefault(TRUTHS[level.lower()], code)
        return codes


def _loose_code(level: str) -> str:
    """pandas and spreadsheets read the code 02134 as 2134."""
    return (level.lstrip("0") or "0") if level.isdecimal() else loose_level(level)
