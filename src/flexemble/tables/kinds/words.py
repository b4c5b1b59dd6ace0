"""Columns of words: categories and free text."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import UserError
from ...runtime.encoding import cells
from ...runtime.encoding.columns import Category, Column, Text, split_words
from ...runtime.encoding.frames import parse_distinct
from .study import SCREENED, Cells, Reading


def read_levels(study: Cells, kind: type[Column]) -> Reading:
    column = kind(study.name, study.markers)
    codes, levels = parse_distinct(study.series, study.name, column.parse, study.tally)
    merged, names = pd.factorize(np.array(levels, object))
    values = pd.Categorical.from_codes(merged[codes], pd.Index(names, dtype=object), validate=False)
    return Reading(column, pd.Series(values, study.series.index))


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
        reading = read_levels(study, Category)
    except UserError:
        return None
    levels = reading.values.cat.categories
    if len(levels) <= 10:
        return reading
    sample = levels[:: max(1, len(levels) // SCREENED)]
    words = np.mean([len(split_words(s)) if " " in s or not s.isascii() else 1 for s in sample])
    varied = len(levels) > 0.5 * reading.values.count()
    if (varied and words >= 1.8) or (len(levels) > 200 and words >= 5):
        return replace(reading, column=Text(study.name, study.markers))
    return reading
