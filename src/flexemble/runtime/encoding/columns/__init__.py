"""The kinds of column, each turning one cell, or a pandas column of them, into features."""

from .base import Column
from .boolean import Boolean
from .category import Category
from .date import Date
from .number import Number
from .text import MAX_WORDS, Text, split_words

KINDS: dict[str, type[Column]] = {k.kind: k for k in (Number, Category, Boolean, Date, Text)}

__all__ = [
    "KINDS",
    "MAX_WORDS",
    "Boolean",
    "Category",
    "Column",
    "Date",
    "Number",
    "Text",
    "split_words",
]
