"""The time zone that a column of times was recorded in."""

import datetime as dt
from typing import Any

from ...runtime.encoding.cells import CellError
from ...runtime.encoding.dates import CLOCK, split_moment
from ...runtime.encoding.zones import EPOCH, NO_ZONE, OFFSETS_ONLY, UTC
from .study import Cells

_SAMPLE = 1000


def zone_of(study: Cells, order: str) -> str:
    """The column's zone, as `runtime.encoding.zones` spells it."""
    if study.options.time_zone and order != CLOCK:
        return study.options.time_zone
    values = study.series.dropna()
    sample = values.iloc[:: max(1, len(values) // _SAMPLE)].tolist()
    names = set(map(_zone_name, sample))
    if len(names) == 1 and order != CLOCK and (name := names.pop()):
        return name

    offsets, months = set(), set()
    for value in sample:
        try:
            wall, offset = split_moment(value, order) or (dt.timedelta(), None)
        except CellError:
            continue
        if offset is not None and abs(offset) < dt.timedelta(days=1):
            offsets.add(offset)
            months.add((EPOCH + wall).month)
    if not offsets:
        return NO_ZONE
    if not any(offsets):
        return UTC
    # One offset in both January and July rules out summer time, in either hemisphere.
    if len(offsets) == 1 and months >= {1, 7}:
        return dt.datetime.now(dt.timezone(offsets.pop())).strftime("%z")
    return OFFSETS_ONLY


def _zone_name(value: Any) -> str | None:
    zone = getattr(value, "tzinfo", None)
    return getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo's, or pytz's.
