"""Columns of words: categories and free text."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import UserError
from ...runtime.encoding import cells
from ...runtime.encoding.columns import Category, Column, Text, split_words
from ...runtime.encoding.columns.category import DECIMAL, NA
from ...runtime.encoding.frames import parse_distinct, quoted
from ..signs import is_blank
from .study import SCREENED, Cells, Reading

_MOST_CODES = 100
_ROWS_PER_CODE = 5


def read_levels(study: Cells, column: Column) -> Reading:
    codes, levels = parse_distinct(study.series, study.name, column.parse, study.tally)
    merged, names = pd.factorize(np.array(levels, object))
    values = pd.Categorical.from_codes(merged[codes], pd.Index(names, dtype=object), validate=False)
    return Reading(column, pd.Series(values, study.series.index))


def read_category(study: Cells) -> Reading:
    """Spellings that are mostly one level stay apart where the column shows that they differ."""
    column = Category(study.name, study.markers)
    notes = []
    if twins := find_twins(study.tally[1]):
        has_numbers = any(isinstance(v, float) and not cells.is_null(v) for v in study.tally[1])
        column = replace(column, zeros_matter=True, text_only=not has_numbers)
        notes.append(f"{study.name!r} is read as codes, in which {quoted(twins)} differ.")
    if _na_is_level(study):
        column = replace(column, na_is_level=True)
        notes.append(
            f"{study.name!r} has both empty cells and 'NA', so 'NA' is read as a level; "
            "--missing NA changes that."
        )
    return replace(read_levels(study, column), notes=notes)


def _na_is_level(study: Cells) -> bool:
    """A column that leaves its missing cells empty means something else by NA."""
    values = study.tally[1]
    has_na = any(isinstance(value, str) and value.strip() == NA for value in values)
    if not has_na or NA in study.options.missing:
        return False
    empty = [p for p, value in enumerate(values) if cells.is_null(value) or is_blank(value)]
    return study.count(empty) > 0


def find_twins(values: Iterable[Any]) -> list[str]:
    """Two spellings that differ only in trailing zeros, such as 4.1 and 4.10. Empty if none do."""
    spellings: dict[str, set[str]] = {}
    for value in values:
        if isinstance(value, str | float) and DECIMAL.fullmatch(text := str(value).strip()):
            spellings.setdefault(text.rstrip("0"), set()).add(text)
    if all(number.endswith((".", ",")) for number in spellings):
        return []  # Among whole numbers, 1.0 and 1.00 only show how a file was written.
    return next((sorted(texts)[:2] for texts in spellings.values() if len(texts) > 1), [])


def has_few_values(study: Cells) -> bool:
    """So few, and each so often, that they lose little as levels even if they are quantities."""
    count = len({str(value) for value in study.tally[1] if value is not None})
    rows_per_value = len(study.series) / max(count, 1)
    # The more values there are, the more is lost with their order, so each needs more rows.
    return count <= _MOST_CODES and rows_per_value >= max(count, _ROWS_PER_CODE)


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Each level's commonest spelling. Short codes, such as Aa and aa, keep their own."""
    usual: dict[str, str] = {}
    spellings = {}
    for level in sorted(counts, key=lambda level: (-counts[level], level)):
        key = cells.loose_level(level)
        is_word = len(key) > 3 or key in ("yes", "no")
        spellings[level] = usual.setdefault(key, level) if is_word else level
    return spellings


def read_words(study: Cells) -> Reading | None:
    """Text is phrases that seldom repeat, or long ones of many sorts. The rest are categories."""
    try:
        reading = read_category(study)
    except UserError:
        return None
    levels = reading.values.cat.categories
    if len(levels) <= 10:
        return reading
    sample = levels[:: max(1, len(levels) // SCREENED)]
    words = np.mean([len(split_words(s)) if " " in s or not s.isascii() else 1 for s in sample])
    varied = len(levels) > 0.5 * reading.values.count()
    if (varied and words >= 1.8) or (len(levels) > 200 and words >= 5):
        text = Text(study.name, study.markers)
        is_plain = reading.column == Category(study.name, study.markers)
        return Reading(text, reading.values) if is_plain else read_levels(study, text)
    return reading
