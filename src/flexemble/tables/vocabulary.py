"""Choosing the terms that a model knows in a column of text, phrases, lists or codes."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from ..runtime.encoding.columns import Category, Column, Text
from ..runtime.encoding.terms import Vocabulary, capitals_of, pairs_of, pieces_of, words_of

# A term must be in so many different texts. A rarer one teaches little, and could name a person.
LEAST_TEXTS = 5
LEAST_LEVELS = 3  # The same for a category, whose rows must number LEAST_TEXTS too.
FEWEST_LEVELS_WITH_PARTS = 30  # With fewer, each level has rows enough to be learnt by itself.
MOST_TERMS = 60_000  # The commonest. Each costs about 20 bytes of the saved model.
COUNTED_CHARACTERS = 4_000_000  # Bounds the time to count terms, at a few seconds.
MOST_SLOTS = 640  # Holds the known terms of about 300 words.
FILLED_QUANTILE = 0.995  # Of the training cells, whose terms all fit in the slots.
MOST_SLOT_CELLS = 100_000_000  # 400 MB for a column, so a very long table gets fewer slots.
LEAST_SLOTS = 16
MEASURED_TEXTS = 1000


def fit_vocabulary(column: Column, values: pd.Series) -> Vocabulary | None:
    """None for a column without parts that its cells share. The target plays no part."""
    if not isinstance(column, Text | Category):
        return None
    counts = values.value_counts(sort=False)
    counts = counts[counts > 0].sort_index(key=lambda levels: levels.astype(str))
    if isinstance(column, Category) and len(counts) < FEWEST_LEVELS_WITH_PARTS:
        return None
    counts = counts.iloc[:: 1 + sum(map(len, counts.index)) // COUNTED_CHARACTERS]
    texts = counts.index.tolist()
    least_texts = LEAST_TEXTS if isinstance(column, Text) else LEAST_LEVELS
    if not (terms := _shared_terms(texts, counts.to_numpy(), least_texts)):
        return None
    vocabulary = Vocabulary(column.name, terms, MOST_SLOTS)
    filled = [len(vocabulary.find(text)) for text in texts[:: 1 + len(texts) // MEASURED_TEXTS]]
    slots = min(np.quantile(filled, FILLED_QUANTILE), MOST_SLOT_CELLS // len(values))
    return replace(vocabulary, slots=max(int(slots), LEAST_SLOTS))


def _shared_terms(texts: list[str], rows: np.ndarray, least_texts: int) -> tuple[str, ...]:
    """Sorted, so that their order says nothing about the texts."""
    split = list(map(words_of, texts))
    has_word, words = _incidence(split)
    has_pair, pairs = _incidence(list(map(pairs_of, split)))
    has_capitals, capitals = _incidence(list(map(capitals_of, texts)))
    word_has_piece, pieces = _incidence(list(map(pieces_of, words)))
    is_in_several_words = word_has_piece.sum(axis=0) > 1  # Or it would only repeat its word.
    has_piece = has_word @ word_has_piece[:, is_in_several_words]

    # Texts that differ only in case or spacing count once.
    is_first = ~pd.Index(map(" ".join, split)).duplicated()
    has_term = sparse.hstack([has_capitals, has_word, has_pair, has_piece], format="csr").astype(
        bool
    )
    text_counts = is_first.astype(int) @ has_term
    is_shared = (text_counts >= least_texts) & (rows @ has_term >= LEAST_TEXTS)
    is_shared &= text_counts < is_first.sum()  # What every text has tells none from another.
    terms = np.concatenate([capitals, words, pairs, pieces[is_in_several_words]])[is_shared]
    commonest = np.argsort(-text_counts[is_shared], kind="stable")[:MOST_TERMS]
    return tuple(sorted(terms[commonest]))


def _incidence(lists: list[list[str]]) -> tuple[sparse.csr_array, np.ndarray]:
    """A matrix that counts each distinct item in each list, and those items."""
    codes, items = pd.factorize(np.array(list(chain.from_iterable(lists)), object))
    starts = np.cumsum([0, *map(len, lists)])
    counts = np.ones(len(codes), np.int32)
    return sparse.csr_array((counts, codes, starts), (len(lists), len(items))), items
