"""How a time's zone, or its lack of one, is matched to the times that a model was trained on."""

import datetime as dt
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from .cells import AmbiguousCellError, CellError

# A column's zone is a name such as "Europe/Oslo", an offset such as "+0530", or one of these.
UTC = "UTC"
UNRECORDED = ""  # In format 1. A time with a zone is converted to UTC, and one without is UTC.
OFFSETS_ONLY = "offsets only"  # Training's times had offsets, which do not tell their zone.
NO_ZONE = "no zone"  # Training's times had none, so they could be local times or UTC.
DAYS_ONLY = "days only"  # Training had dates with no time, so the date counts as it is written.
# In these, a time without a zone is taken as it stands.
UNSHIFTED = frozenset([UTC, UNRECORDED, NO_ZONE, DAYS_ONLY])

EPOCH = dt.datetime(1970, 1, 1)
NO_OFFSET = dt.timedelta(0)


class ZoneError(AmbiguousCellError):
    """A time that cannot be placed among the others of its column."""


def offset_to_remove(wall: dt.timedelta, written: dt.timedelta | None, zone: str) -> dt.timedelta:
    """`wall` is what the clock showed, counted from 1970, and `written` the offset it came with."""
    if written is not None:
        if zone == NO_ZONE and written:
            raise ZoneError("has a time zone, but the training times had none, so leave it off")
        return NO_OFFSET if zone == DAYS_ONLY else written
    if zone in UNSHIFTED:
        return NO_OFFSET
    if zone == OFFSETS_ONLY:
        raise ZoneError("has no time zone, but the training times had, so add one such as +02:00")
    # Of an hour that occurs twice, as the clocks go back, this gives the first.
    return find_zone(zone).utcoffset(EPOCH + wall) or NO_OFFSET


@cache
def find_zone(zone: str) -> dt.tzinfo:
    if zone.startswith(("+", "-")):
        return dt.datetime.strptime(zone, "%z").tzinfo or dt.UTC
    try:
        return ZoneInfo(zone)
    except ZoneInfoNotFoundError:
        raise CellError(f"is local time in {zone}, which needs `pip install tzdata`") from None
