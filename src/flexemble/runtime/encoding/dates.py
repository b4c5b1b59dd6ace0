"""What one cell means as a moment, and the calendar features of that moment."""

import datetime as dt
import re
from math import nan
from typing import Any

import numpy as np

from .cells import AmbiguousCellError, CellError, parse_level, says_no_value
from .zones import EPOCH, NO_OFFSET, UNRECORDED, UNSHIFTED, offset_to_remove

DAY = 86_400
# The order of a date's parts where they could be swapped; a "clock" is a time with no date.
ORDERS = DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day-first", "month-first", "year-first"
CLOCK = "clock"
USUAL_LATEST_YEAR = 2068  # As in POSIX, 68 is 2068 and 69 is 1969.

Moment = tuple[dt.timedelta, dt.timedelta | None]

_UTC_EPOCH = EPOCH.replace(tzinfo=dt.UTC)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?P<hour>\d{1,2})(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<utc>z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?"
)
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_BETWEEN = r"(?:[-/]|[.,]?\s+|\.)"
_CLOCK = re.compile(_TIME)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
    rf"{_PART}{_BETWEEN}{_PART}(?:{_BETWEEN}{_PART}(?:(?:t|,?\s+(?:at\s)?){_TIME})?)?"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[-+:.\dZ]*)?|\d{8}(T\d{4}[-+:.\dZ]*)?")


def parse_moment(
    value: Any, order: str = "", zone: str = UNRECORDED, latest_year: int = USUAL_LATEST_YEAR
) -> float:
    """Seconds since 1970 in UTC, or for a clock, since midnight. `zone` is the column's."""
    if (moment := split_moment(value, order, latest_year)) is None:
        return nan
    wall, offset = moment
    if offset is None and zone in UNSHIFTED:
        return wall.total_seconds()
    return (wall - offset_to_remove(wall, offset, zone)).total_seconds()


def split_moment(value: Any, order: str, latest_year: int = USUAL_LATEST_YEAR) -> Moment | None:
    """The time on the clock and its offset from UTC, as written. None for a missing cell."""
    if isinstance(value, str) and order != CLOCK and _ISO.fullmatch(value):
        text, is_iso = value, True  # The commonest spelling needs no tidying.
    else:
        if isinstance(value, np.datetime64):
            value = value.astype("datetime64[us]").item()
        if order == CLOCK and isinstance(value, dt.timedelta):
            return value, NO_OFFSET
        # As text, every kind of date object takes the one path, and NaT is missing.
        text = str(value) if isinstance(value, dt.date) else parse_level(value) or ""
        if says_no_value(text):
            return None
        is_iso = _ISO.fullmatch(text) is not None
    try:
        if order == CLOCK:
            return _clock_moment(text.lower())
        if is_iso:
            moment = dt.datetime.fromisoformat(text)
            if (offset := moment.utcoffset()) is None:
                return moment - EPOCH, None
            return moment - _UTC_EPOCH + offset, offset
        return _spelled_moment(text.lower(), order, latest_year)
    except AmbiguousCellError:
        raise
    except ValueError, KeyError, OverflowError:
        wanted = "time such as 18:30" if order == CLOCK else f"{order} date such as 2024-12-31"
        raise CellError(f"is not a {wanted.strip()}") from None


def _clock_moment(text: str) -> Moment:
    match = _CLOCK.fullmatch(text)
    if not match or not (match["second"] or match["half"] or ":" in text):
        raise ValueError(text)
    return _time_of_day(match), _offset(match)


def _spelled_moment(text: str, order: str, latest_year: int) -> Moment:
    match = len(text) < 100 and _DATE.fullmatch(text)
    if not match or (match[3] is None and re.fullmatch(r"\d+[.\s]+\d+", text)):
        raise ValueError(text)
    year, month, day = _year_month_day(match[1], match[2], match[3], order)
    if len(year) not in (2, 4):
        raise ValueError(text)
    full_year = int(year) if len(year) == 4 else year_ending_in(int(year), latest_year)
    date = dt.datetime(full_year, _MONTHS.get(month) or int(month), int(day))
    return date - EPOCH + _time_of_day(match), _offset(match)


def year_ending_in(digits: int, latest_year: int) -> int:
    """The last year, up to `latest_year`, that ends in these two digits."""
    return latest_year - (latest_year - digits) % 100


def _year_month_day(first: str, second: str, third: str | None, order: str) -> tuple[str, str, str]:
    starts_with_year = len(first) == 4 and first.isdigit()
    if third is None:
        if not starts_with_year and len(second) != 4:
            raise ValueError("no year")
        return (first, second, "1") if starts_with_year else (second, first, "1")
    if starts_with_year or (order == YEAR_FIRST and len(first) == len(third) == 2):
        return first, second, third
    if first.isalpha() or second.isalpha():
        return (third, first, second) if first.isalpha() else (third, second, first)
    readings = (third, second, first), (third, first, second), (first, second, third)
    if order:
        return readings[ORDERS.index(order)]
    possible = {
        (year, int(month), int(day)): (year, month, day)
        for year, month, day in readings
        if len(year) in (2, 4) and 0 < int(month) <= 12 and 0 < int(day) <= 31
    }
    if len(possible) > 1:
        rivals = "the day or the month" if len(third) == 4 else "the day, the month or the year"
        raise AmbiguousCellError(f"could have {rivals} first, unlike 2024-12-31")
    return possible.popitem()[1]  # With none, a KeyError.


def _time_of_day(match: re.Match[str]) -> dt.timedelta:
    hour, minute = int(match["hour"] or 0), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if hour > (12 if match["half"] else 24) or minute > 59 or second >= 61:
        raise ValueError("no such time")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    return dt.timedelta(hours=hour, minutes=minute, seconds=second)


def _offset(match: re.Match[str]) -> dt.timedelta | None:
    if not (zone := match["zone"]):
        return NO_OFFSET if match["utc"] else None
    minutes = zone[0] + (zone[3:].lstrip(":") or "0")
    return dt.timedelta(hours=int(zone[:3]), minutes=int(minutes))


def calendar(seconds: Any, origin: float) -> dict[str, Any]:
    """Features of a float or an array. Plain arithmetic serves both, so they agree to the bit."""
    days = seconds // DAY
    # Years that start in March end on the leap day; 146,097 days make 400 of them.
    of_era = (days + 719_468) % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    since_march = of_era - (365 * year + year // 4 - year // 100)
    month = (5 * since_march + 2) // 153
    return {
        "days": (seconds - origin) / DAY,
        "month": (month + 2) % 12 + 1,
        "day": since_march - (153 * month + 2) // 5 + 1,
        "weekday": (days + 3) % 7,
        "day_of_year": since_march + 60 - 365 * (month >= 10),
        "hour": (seconds - days * DAY) / 3600,
    }
