"""Whether a table lives in time: which column says when, and how far ahead a model will look."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import UserError
from ..runtime.encoding.columns import Date
from ..runtime.encoding.dates import CLOCK, DAY
from ..runtime.encoding.durations import SECONDS_IN
from ..runtime.encoding.frames import loose_name
from .kinds import Reading

LEAST_TIMES = 5
LEAST_KNOWN_SHARE = 0.9
# Of the steps from row to row that go one way, in a table sorted by entity and then by date. Random
# dates give a half.
LEAST_ORDERED_SHARE = 0.75
LEAST_ORDERED_STEPS = 20
# A default horizon is the longest of these that leaves room for several periods.
USUAL_HORIZONS = ("1min", "1h", "6h", "1d", "7d", "14d", "30d", "90d", "180d")
HORIZONS_IN_HISTORY = 8
_BIRTH = re.compile(r"birth|born|^dob$")  # These dates say who a row is, not when it is.


@dataclass(frozen=True, eq=False)
class TimeColumn:
    name: str
    values: np.ndarray  # Seconds since 1970 for dates, or else a number column's own values.
    is_dated: bool
    is_presumed: bool = (
        False  # Neither the user nor the order of the rows says that it is the time.
    )

    @property
    def span(self) -> float:
        return float(np.ptp(self.values))

    @property
    def step(self) -> float:
        """The usual gap between two times."""
        return float(np.median(np.diff(np.unique(self.values))))

    def parse_length(self, text: str, what: str) -> float:
        """Between dates, a bare number counts days."""
        units = {"": DAY, **SECONDS_IN} if self.is_dated else {"": 1}
        match = re.fullmatch(r"(\d*\.?\d+) *(?:([a-z]+?)s?)?", text.strip().lower())
        if not match or (match[2] or "") not in units:
            wanted = (
                "a length of time such as 7d, 12h or 30min"
                if self.is_dated
                else "a number from 0 up"
            )
            raise UserError(f"The {what} must be {wanted}, not {text!r}.")
        return float(match[1]) * units[match[2] or ""]

    def describe_length(self, length: float) -> str:
        """As `parse_length` reads it."""
        if not self.is_dated:
            return f"{length:.3g}"
        for unit in ("d", "h", "min"):
            if length >= SECONDS_IN[unit]:
                return f"{length / SECONDS_IN[unit]:.0f}{unit}"
        return f"{length:.3g}s"

    def usual_horizon(self) -> float:
        longest = self.span / HORIZONS_IN_HISTORY
        if self.is_dated:
            lengths = [self.parse_length(text, "horizon") for text in USUAL_HORIZONS]
            longest = max((length for length in lengths if length <= longest), default=longest)
        return max(longest, self.step)


def times_of(name: str, reading: Reading | None) -> TimeColumn:
    """The values are NaN where there is no time."""
    if reading and isinstance(reading.column, Date) and reading.column.order != CLOCK:
        return TimeColumn(name, reading.column.seconds(reading.values), is_dated=True)
    if reading and reading.column.kind == "number":
        values = reading.values.to_numpy(float, na_value=np.nan)
        return TimeColumn(name, np.where(np.isfinite(values), values, np.nan), is_dated=False)
    raise UserError(f"The time column {name!r} must hold dates or numbers. See --kind.")


def date_columns(readings: dict[str, Reading | None]) -> list[TimeColumn]:
    """Those that could say when each row is. A rare gap takes the date of the row before."""
    found = []
    for name, reading in readings.items():
        if not reading or not isinstance(reading.column, Date) or reading.column.order == CLOCK:
            continue
        column = times_of(name, reading)
        values = pd.Series(column.values)
        is_full = values.count() >= LEAST_KNOWN_SHARE * len(values)
        if is_full and values.nunique() >= LEAST_TIMES:
            found.append(replace(column, values=values.ffill().bfill().to_numpy()))
    return found


def followed_column(columns: list[TimeColumn]) -> TimeColumn | None:
    """The first that the rows follow, oldest or newest first: as a whole, or entity by entity."""
    for column in _without_births(columns):
        steps = np.sign(np.diff(column.values))
        moves = steps[steps != 0]
        one_way = max(np.mean(moves > 0), np.mean(moves < 0))
        if one_way == 1 or (one_way >= LEAST_ORDERED_SHARE and len(moves) >= LEAST_ORDERED_STEPS):
            return column
        # Sorted, but for a few stragglers.
        trend = np.corrcoef(pd.Series(column.values).rank(), np.arange(len(column.values)))[0, 1]
        if abs(trend) > 0.95:
            return column
    return None


def latest_column(columns: list[TimeColumn]) -> TimeColumn | None:
    """Of dates such as a sign-up's and an order's, the last is the row's own."""
    return max(_without_births(columns), key=lambda column: np.median(column.values), default=None)


def _without_births(columns: list[TimeColumn]) -> list[TimeColumn]:
    return [column for column in columns if not _BIRTH.search(loose_name(column.name))]


def dated_index(index: pd.Index) -> pd.Series | None:
    """The dates in a frame's index or in one of its levels, under that level's name."""
    for level in range(index.nlevels):
        values = index.get_level_values(level)
        if isinstance(values, pd.PeriodIndex):
            values = values.to_timestamp()
        elif values.inferred_type in ("date", "datetime"):
            values = pd.to_datetime(values, utc=True)
        if isinstance(values, pd.DatetimeIndex):
            return pd.Series(values, name=str(values.name or "(index)"))
    return None
