"""Columns of free text."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

import numpy as np

from ..cells import NONE
from ..frames import parse_distinct
from .base import Column

MAX_WORDS = 48  # Their presence is one bit each, of an integer that a float64 holds exactly.
_ASCII_BREAKS = re.sub(rb"\W", b" ", bytes(range(256)))
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")


@dataclass(frozen=True)
class Text(Column):
    """Free text gives its length, its word count, and whether it has each of `words`."""

    kind = "text"
    words: tuple[str, ...] = ()
    null_is_none: bool = False  # Training had the text "None", and no missing cell.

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
            return self._measure(NONE) if self.null_is_none else (nan, nan, 0)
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
