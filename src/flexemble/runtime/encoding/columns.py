"""The kinds of column, each turning one cell, or a pandas column of them, into features."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite, nan
from typing import Any, ClassVar

import numpy as np

from .cells import EXACT_INTEGERS, CellError, loose_level, parse_level, parse_number, parse_truth
from .dates import CLOCK, calendar, parse_moment
from .frames import parse_distinct

# Features are clipped here, so that even their squares are finite in float32.
LARGEST_FEATURE = 1e18
MAX_WORDS = 48  # Their presence is one bit each, of an integer that a float64 holds exactly.
_ASCII_BREAKS = re.sub(rb"\W", b" ", bytes(range(256)))
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")


@dataclass(frozen=True)
class Column:
    """An input column. `missing` holds the user's own markers for a missing cell."""

    kind: ClassVar[str]
    name: str
    missing: tuple[str, ...] = ()

    @property
    def example(self) -> Any:
        """A made-up JSON value that the column accepts."""
        raise NotImplementedError

    @property
    def feature_names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def level_count(self) -> int:
        return 0

    def parse(self, value: Any) -> Any:
        """What the cell means, whatever was fitted. Raises CellError."""
        level = parse_level(value)
        return None if level in self.missing else level

    def encode(self, value: Any) -> tuple[float, ...]:
        raise NotImplementedError

    def encode_all(self, series: Any) -> np.ndarray:
        """Features, (rows, features), equal to those of `encode`."""
        codes, features = parse_distinct(series, self.name, self.encode)
        return np.array(features)[codes]

    def _is_marked(self, value: Any) -> bool:
        return bool(self.missing) and parse_level(value) in self.missing


@dataclass(frozen=True)
class Number(Column):
    """A `lenient` column held stray text in training, and so takes text for a missing cell."""

    kind = "number"
    decimal: str = "."
    thousands: str = ""
    unit: str = ""  # What follows each number, as in "12 kg".
    lenient: bool = False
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
        if self.unit and isinstance(value, str):
            value = value.strip().removesuffix(self.unit)
        try:
            number = parse_number(value, self.decimal, self.thousands)
        except CellError as error:
            stray = self.lenient and isinstance(value, str) and type(error) is CellError
            if stray or self._is_marked(value):
                return nan
            raise
        return nan if number in self.marked_numbers else number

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
        with np.errstate(over="ignore"):
            features = (numbers - self.offset) / self.scale
        np.clip(features, -LARGEST_FEATURE, LARGEST_FEATURE, out=features)
        features[np.abs(numbers) == inf] = nan
        return features[:, None]


@dataclass(frozen=True)
class Boolean(Column):
    kind = "boolean"

    @property
    def example(self) -> bool:
        return True

    def parse(self, value: Any) -> float:
        return nan if self._is_marked(value) else parse_truth(value)

    def encode(self, value: Any) -> tuple[float]:
        return (float(value) if type(value) is bool and not self.missing else self.parse(value),)


@dataclass(frozen=True)
class Category(Column):
    """A cell's feature is its position among `levels`, which run from commonest to rarest."""

    kind = "category"
    levels: tuple[str, ...] = ()

    @property
    def example(self) -> str:
        return self.levels[0] if self.levels else "example"

    @property
    def level_count(self) -> int:
        return len(self.levels)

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
        return self._codes.get(level) or self._loose_codes.get(_loose_code(level), (nan,))


def _loose_code(level: str) -> str:
    """pandas and spreadsheets read the code 02134 as 2134."""
    return (level.lstrip("0") or "0") if level.isdecimal() else loose_level(level)


@dataclass(frozen=True)
class Date(Column):
    """`parts` are the calendar features in use; "days" counts from `origin`, in seconds."""

    kind = "date"
    order: str = ""
    origin: float = 0.0
    parts: tuple[str, ...] = ("days",)

    @property
    def example(self) -> str:
        return "12:00:00" if self.order == CLOCK else str(np.datetime64(int(self.origin), "s"))[:10]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name} ({part})" for part in self.parts)

    def parse(self, value: Any) -> float:
        return nan if self._is_marked(value) else parse_moment(value, self.order)

    def encode(self, value: Any) -> tuple[float, ...]:
        return tuple(map(calendar(self.parse(value), self.origin).__getitem__, self.parts))

    def seconds(self, series: Any) -> np.ndarray:
        if series.dtype.kind == "M" and not self.missing and self.order != CLOCK:
            moments = series.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
            return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        if series.dtype.kind == "m" and self.order == CLOCK:
            return series.to_numpy("m8[us]") / np.timedelta64(1, "s")
        codes, seconds = parse_distinct(series, self.name, self.parse)
        return np.array(seconds)[codes]

    def encode_all(self, series: Any) -> np.ndarray:
        seconds, codes = np.unique(self.seconds(series), return_inverse=True)
        with np.errstate(invalid="ignore"):
            features = calendar(seconds, self.origin)
        return np.column_stack([features[part] for part in self.parts])[codes]


@dataclass(frozen=True)
class Text(Column):
    """Free text gives its length, its word count, and whether it has each of `words`."""

    kind = "text"
    words: tuple[str, ...] = ()

    @property
    def example(self) -> str:
        return "some text"

    @property
    def feature_names(self) -> tuple[str, ...]:
        parts = ("length", "words", *(f"has {word}" for word in self.words))
        return tuple(f"{self.name} ({part})" for part in parts)

    @cached_property
    def _bits(self) -> dict[str, int]:
        return {word: 1 << position for position, word in enumerate(self.words)}

    def _measure(self, value: Any) -> tuple[float, float, int]:
        """The length, the word count, and a bit for each of `words`."""
        if (text := self.parse(value)) is None:
            return nan, nan, 0
        words, bits = split_words(text), self._bits
        length = len(text) - text.count("\r\n")
        return length, len(words), sum(map(bits.__getitem__, bits.keys() & words))

    def encode(self, value: Any) -> tuple[float, ...]:
        length, count, bits = self._measure(value)
        if length != length:
            return (nan,) * (2 + len(self.words))
        return length, count, *[1.0 if bits & bit else 0.0 for bit in self._bits.values()]

    def encode_all(self, series: Any) -> np.ndarray:
        codes, measures = parse_distinct(series, self.name, self._measure)
        sizes, bits = np.hsplit(np.array(measures, float), [2])
        present = bits.astype(np.int64) >> np.arange(len(self.words)) & 1
        features = np.hstack([sizes, present], dtype=np.float32)
        features[np.isnan(sizes[:, 0])] = nan
        return features[codes]


def split_words(text: str) -> list[str]:
    """Lower-case words. Chinese and Japanese, written without spaces, give one a character."""
    text = text.lower()
    if text.isascii():  # The same words, in a third of the time.
        return text.encode().translate(_ASCII_BREAKS).decode().split()
    return _WORD.findall(text)


KINDS: dict[str, type[Column]] = {k.kind: k for k in (Number, Category, Boolean, Date, Text)}
