"""What one cell means as a length of time."""

import datetime as dt
import re
from typing import Any

import numpy as np

SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86_400),
    **dict.fromkeys(["w", "week", "weeks"], 7 * 86_400),
}
_SECONDS = r"(?P<seconds>\d{1,12}(?:[.,]\d{1,12})?)"
_CLOCK = rf"(?P<hours>\d{{1,9}}):(?P<minutes>[0-5]\d):{_SECONDS}"
_SPELLINGS = (
    # pandas writes "-1 days +23:00:00" and Python "-1 day, 23:00:00". The sign is the days' alone.
    re.compile(rf"(?P<days>-?\d{{1,6}}) days?(?:,? \+?{_CLOCK})?"),
    re.compile(rf"(?P<sign>-)?{_CLOCK}"),
    # ISO 8601, less months and years, whose length varies.
    re.compile(
        r"(?P<sign>-)?P(?=T?-?\d)(?:(?P<days>-?\d{1,6})D)?"
        rf"(?:T(?:(?P<hours>\d{{1,9}})H)?(?:(?P<minutes>\d{{1,9}})M)?(?:{_SECONDS}S)?)?"
    ),
)


def duration_seconds(value: Any) -> float | None:
    """The length in seconds, or None if the value is no length of time."""
    if isinstance(value, dt.timedelta | np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if not isinstance(value, str | dt.time):  # A workbook gives a time for less than a day.
        return None
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(str(value).strip()):
            parts = match.groupdict("0")
            length = dt.timedelta(
                days=int(parts.get("days", 0)),
                hours=int(parts["hours"]),
                minutes=int(parts["minutes"]),
                seconds=float(parts["seconds"].replace(",", ".")),
            )
            return (-length if parts.get("sign") == "-" else length).total_seconds()
    return None
