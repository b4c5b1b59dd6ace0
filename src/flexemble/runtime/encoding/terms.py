"""A cell's terms: its words, pairs of nearby words, and pieces of its rarer words.

A cell becomes the numbers of the terms that it has, in a fixed number of slots after the features.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from .cells import NONE
from .columns import Column
from .columns.base import encode_distinct_texts
from .frames import parse_distinct

MOST_CHARACTERS = 5000  # Of a cell, that are read for terms: about two pages.
LONGEST_WORD = 40  # A longer run of letters, as Thai has, is read as several words.
PIECE = "~"  # Starts a piece. Like every sign it is a word of its own, so it starts no other term.
PIECE_LENGTHS = (3, 4)  # Counting the marks for a word's start and end.
CAPITAL_PERCENTAGES = (4, 8, 16, 32)  # Of the characters: from a few names to shouting.

_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Chinese and Japanese, where a character is a word.
# Accents and vowel signs, which Python does not count among a word's characters.
_MARKS = (
    "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0eff\u1000-\u103e\u17b4-\u17d3"
)
_WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}]){{1,{LONGEST_WORD}}}|[^\s_]")
_ASCII_WORD = re.compile(rf"[a-z0-9]{{1,{LONGEST_WORD}}}|[^\s_]")  # The same, and quicker.
_DIGITS_AS_NINES = str.maketrans("012345678", "9" * 9)


def words_of(text: str) -> list[str]:
    """In lower case. A sign, such as "!" or an emoji, counts as a word."""
    text = text[:MOST_CHARACTERS].lower()
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def pairs_of(words: list[str]) -> list[str]:
    """Neighbours, and words with one between them. The text's start and end are empty words."""
    if not words:
        return []
    neighbours = map(" ".join, pairwise(["", *words, ""]))
    return [*neighbours, *map("  ".join, zip(words, words[2:], strict=False))]


def capitals_of(text: str) -> list[str]:
    """A term for each of CAPITAL_PERCENTAGES that the text exceeds. No word has capitals."""
    text = text[:MOST_CHARACTERS]
    capitals = 100 * sum(map(str.isupper, text))
    return [f"CAPITALS{least}" for least in CAPITAL_PERCENTAGES if capitals > least * len(text)]


def pieces_of(word: str) -> list[str]:
    """Short runs of characters. A word with digits also has its first few, and its shape."""
    marked = f"<{word}>"
    runs = [marked[at : at + n] for n in PIECE_LENGTHS for at in range(len(marked) - n + 1)]
    if (shape := word.translate(_DIGITS_AS_NINES)).count("9"):
        runs += [marked[:2], marked[:5], marked[:6], f"={shape}"]
    return [PIECE + run for run in dict.fromkeys(runs)]


def is_piece(term: str) -> bool:
    return len(term) > 1 and term[0] == PIECE and " " not in term


@dataclass(frozen=True)
class Vocabulary:
    """The terms that a model knows in one column. They are numbered from 1; 0 fills empty slots."""

    column: str
    terms: tuple[str, ...]
    slots: int

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms, 1)}

    def piece_numbers(self, word: str) -> list[int]:
        return list(filter(None, map(self.numbers.get, pieces_of(word))))

    def find(self, text: str) -> list[int]:
        """Each known term once: words, then pairs, then the pieces of unknown words.

        A known word stands for its pieces too. What does not fit in the slots is left out.
        """
        words = words_of(text)
        numbers = self.numbers
        unknown = [word for word in dict.fromkeys(words) if word not in numbers]
        found = chain(
            filter(None, map(numbers.get, chain(capitals_of(text), words, pairs_of(words)))),
            *map(self.piece_numbers, unknown),
        )
        return list(dict.fromkeys(found))[: self.slots]


@dataclass(frozen=True)
class TermSlots:
    """Encodes a column's cells as terms, in the way that a `Column` encodes them as features."""

    column: Column
    vocabulary: Vocabulary

    @property
    def name(self) -> str:
        return self.column.name

    def encode(self, value: Any) -> list[int]:
        found = self._find(value)
        return found + [0] * (self.vocabulary.slots - len(found))

    def encode_all(self, series: Any) -> np.ndarray:
        codes, found = parse_distinct(series, self.name, self._find)
        counts = np.fromiter(map(len, found), int)
        slots = np.zeros((len(found), self.vocabulary.slots), np.float32)
        is_filled = np.arange(self.vocabulary.slots) < counts[:, None]
        slots[is_filled] = np.fromiter(chain.from_iterable(found), np.float32)
        return slots[codes]

    def encode_cells(self, cells: Sequence[Any]) -> np.ndarray:
        return encode_distinct_texts(self.encode, cells)

    def _find(self, value: Any) -> list[int]:
        text = self.column.parse(value)
        if text is None and getattr(self.column, "null_is_none", False):
            text = NONE
        return self.vocabulary.find(text or "")
