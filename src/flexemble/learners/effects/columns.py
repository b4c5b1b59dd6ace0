"""Which features could be ids, keys or the sides of a surface. The target plays no part."""

from itertools import combinations

import numpy as np
import pandas as pd

from ...problem.rows import Rows
from ..features.grid import Cut, GridKey

MANY_LEVELS = 30  # With fewer, trees and one-hot columns learn each level well enough.
LEAST_ROWS_PER_VALUE = 3  # On average, for whole numbers to be tried as ids.
SAMPLE_ROWS = 100_000
LEAST_SURFACE_ROWS = 1500  # With fewer, rows seldom have close neighbours.
FINE_VALUES = 100  # Among that many rows.
MOST_CROSSED_IDS = 4
# Into how many steps a number is cut for a cross: from halves of its range to one visit's moments.
STEP_COUNTS = (4, 32, 512, 16_384, 262_144)
NESTED_SHARE = 0.9  # Of the rows, for which one key must settle another if it only groups it.


def many_levelled(rows: Rows) -> list[int]:
    return [feature for feature, levels in enumerate(rows.levels) if levels > MANY_LEVELS]


def recurring_whole_numbers(rows: Rows) -> list[int]:
    return rows.cached("whole numbers", lambda: _recurring_whole_numbers(rows))


def _recurring_whole_numbers(rows: Rows) -> list[int]:
    sample = rows.features[:: 1 + len(rows) // SAMPLE_ROWS]
    is_whole = ((sample == np.floor(sample)) | np.isnan(sample)).all(axis=0)
    clocks = rows.timeline.clocks if rows.timeline else ()  # Their values never come again.
    return [
        feature
        for feature in np.flatnonzero(is_whole & (np.array(rows.levels) == 0)).tolist()
        if feature not in clocks
        and not rows.direction(feature)
        and MANY_LEVELS < len(pd.unique(sample[:, feature])) <= len(sample) / LEAST_ROWS_PER_VALUE
    ]


def fine_numbers(rows: Rows) -> list[int]:
    """Those with values enough to be a side of a surface."""
    return rows.cached("fine numbers", lambda: _fine_numbers(rows))


def _fine_numbers(rows: Rows) -> list[int]:
    if len(rows) < LEAST_SURFACE_ROWS:
        return []
    sample = np.sort(rows.features[:: len(rows) // LEAST_SURFACE_ROWS], axis=0)
    is_fine = (np.diff(sample, axis=0) > 0).sum(axis=0) >= FINE_VALUES
    clocks = rows.timeline.clocks if rows.timeline else ()
    return [
        feature
        for feature in np.flatnonzero(is_fine & (np.array(rows.levels) == 0)).tolist()
        if feature not in clocks and not rows.direction(feature)
    ]


def could_have_ids(rows: Rows) -> bool:
    return bool(many_levelled(rows) or recurring_whole_numbers(rows))


def could_have_effects(rows: Rows) -> bool:
    return bool(rows.term_columns) or could_have_ids(rows) or len(fine_numbers(rows)) > 1


def has_free_text(rows: Rows) -> bool:
    return any(column.is_text for column in rows.term_columns)


def crosses(
    rows: Rows, ids: list[int], categories: list[int], numbers: list[int]
) -> list[tuple[Cut, ...]]:
    """Each of the first ids with each other id, category and stepped number."""
    others = [Cut(feature) for feature in dict.fromkeys(ids + categories)]
    for feature in numbers:
        if not rows.direction(feature):
            others += _steps_of(rows.features[:, feature], feature)
    found: list[tuple[Cut, ...]] = []
    for place, feature in enumerate(ids[:MOST_CROSSED_IDS]):
        done = [Cut(earlier) for earlier in ids[:place]]
        found += [
            (Cut(feature), cut) for cut in others if cut.feature != feature and cut not in done
        ]
    return found


def _steps_of(values: np.ndarray, feature: int) -> list[Cut]:
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        return []
    low, span = usual_range(values)
    # Steps finer than the values themselves would all give the same groups.
    counts = [count for count in STEP_COUNTS if count < 16 * len(distinct)]
    return [Cut(feature, low, span / count) for count in counts]


def usual_range(values: np.ndarray) -> tuple[float, float]:
    """Where it starts and how wide it is, outliers apart."""
    low, high = np.nanquantile(values, [0.01, 0.99]).tolist()
    return low, high - low or float(np.nanmax(values) - np.nanmin(values))


def unrelated_pair(keys: list[GridKey]) -> tuple[GridKey, GridKey] | None:
    """The first two of which neither only groups the other, as a film's genre groups films."""
    for pair in combinations(keys, 2):
        if not _settles(*pair) and not _settles(*reversed(pair)):
            return pair
    return None


def _settles(key: GridKey, other: GridKey) -> bool:
    is_listed = key.training < key.count
    some_other = np.zeros(key.count + 1, int)
    some_other[key.training] = other.training
    agrees = some_other[key.training] == other.training
    return agrees[is_listed].sum() >= NESTED_SHARE * is_listed.sum()
