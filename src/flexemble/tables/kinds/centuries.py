"""Which hundred years a column's two-digit years stand for."""

import datetime as dt
import re
from itertools import pairwise
from typing import Any

import numpy as np

from ...runtime.encoding.dates import USUAL_LATEST_YEAR, year_ending_in
from .study import AmbiguousColumnError

_FOUR_DIGITS = re.compile(r"\d{4}")
_BIRTH = re.compile(r"birth|(?<![a-z])(born|dob|bday)(?![a-z])", re.IGNORECASE)
_CLEAR_GAP = 20  # So many unused years in a row show where the column's years end.
_SOON = 5  # Dates that lie ahead, such as expiries, start within so many years,
_FAR_AHEAD = 50  # and end within so many.
_LONGEST_LIFE = 120


def this_year() -> int:
    return dt.date.today().year


def has_short_year(value: Any) -> bool:
    """Of a value that is a date. What follows a colon is its time."""
    return isinstance(value, str) and not _FOUR_DIGITS.search(value.partition(":")[0])


def years_of(seconds: np.ndarray) -> np.ndarray:
    known = seconds[~np.isnan(seconds)]
    return known.astype("M8[s]").astype("M8[Y]").astype(int) + 1970


def latest_year_around(years: np.ndarray) -> int:
    """For a column with full years. New rows with short ones get the century that is nearest."""
    if not len(years):
        return USUAL_LATEST_YEAR
    latest = max(int(np.median(years)) + 50, min(int(years.max()), this_year()))
    return min(max(latest, dt.MINYEAR + 99), dt.MAXYEAR)


def latest_short_year(name: str, years: np.ndarray) -> int:
    """For a column with short years. `years` are those that 1969 to 2068 would give them."""
    now = this_year()
    if years.max() <= now:
        return _with_equal_room(int(years.min()), int(years.max()))

    # The years run from one side of the widest gap between their digits round to the other.
    digits = sorted({int(year) % 100 for year in years})
    gap, last_digits = max((b - a, a) for a, b in pairwise([*digits, digits[0] + 100]))
    if gap < _CLEAR_GAP:
        return now
    last = year_ending_in(last_digits, now)
    first = last - (100 - gap)

    if _BIRTH.search(name):
        return _with_equal_room(first, last) if first >= now - _LONGEST_LIFE else now
    if last + 100 > now + _FAR_AHEAD:
        return _with_equal_room(first, last)
    if first + 100 <= now + _SOON:
        return _with_equal_room(first + 100, last + 100)
    raise AmbiguousColumnError(
        f"The two-digit years in {name!r} could be {first} to {last}, or {first + 100} to "
        f"{last + 100}. Give the latest that they may stand for, as in "
        f"--latest-year {f'{name}={now}'!r}."
    )


def _with_equal_room(first: int, last: int) -> int:
    """The end of the hundred years that reach as far before `first` as after `last`."""
    return last + (99 - (last - first)) // 2
