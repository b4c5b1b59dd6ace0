"""Where a column's terms and features lie among a row's inputs."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.encoding import Schema
from ..runtime.encoding.columns import Text
from ..runtime.encoding.terms import Vocabulary, is_piece

WORD, PAIR, PIECE = range(3)


@dataclass(frozen=True, eq=False)
class TermColumn:
    vocabulary: Vocabulary
    slots: range  # Among the terms.
    feature: int  # The column's first: a category's code, or a text's length.
    word_features: range  # Those that say whether a text has one of its commonest words.
    is_text: bool

    @cached_property
    def saved_bytes(self) -> int:
        return len(json.dumps(self.vocabulary.terms, separators=(",", ":")))

    @cached_property
    def kinds(self) -> np.ndarray:
        """WORD, PAIR or PIECE for each term's number. The empty slot's 0 counts as a word."""
        terms = ("", *self.vocabulary.terms)
        return np.array([PAIR if " " in t else PIECE if is_piece(t) else WORD for t in terms])

    @cached_property
    def stands_for(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of numbers: each term with itself, and each word with each of its pieces."""
        pairs = []
        for number, term in enumerate(self.vocabulary.terms, 1):
            pairs.append((number, number))
            if self.kinds[number] == WORD:
                pairs += [(number, piece) for piece in self.vocabulary.piece_numbers(term)]
        terms, parts = np.array(pairs).T
        return terms, parts


def term_columns(schema: Schema) -> tuple[TermColumn, ...]:
    columns = {column.name: column for column in schema.columns}
    found = []
    start = 0
    for vocabulary in schema.vocabularies:
        column = columns[vocabulary.column]
        first = schema.feature_columns.index(column.name)
        end = first + len(column.feature_names)
        words = len(column.words) if isinstance(column, Text) else 0
        found.append(
            TermColumn(
                vocabulary=vocabulary,
                slots=range(start, start + vocabulary.slots),
                feature=first,
                word_features=range(end - words, end),
                is_text=isinstance(column, Text),
            )
        )
        start += vocabulary.slots
    return tuple(found)
