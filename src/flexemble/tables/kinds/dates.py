"""Columns of dates, and the order in which they spell day, month and year."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...runtime.encoding import cells
from ...runtime.encoding.cells import AmbiguousCellError, CellError
from ...runtime.encoding.columns import Date
from ...runtime.encoding.dates import (
    CLOCK,
    DAY_FIRST,
    MONTH_FIRST,
    ORDERS,
    YEAR_FIRST,
    parse_moment,
)
from ...runtime.encoding.frames import loose_name, quoted
from ...runtime.encoding.zones import NO_ZONE, OFFSETS_ONLY, UTC, ZoneError, find_zone
from .centuries import has_short_year, latest_short_year, latest_year_around, this_year, years_of
from .study import SCREENED, AmbiguousColumnError, Cells, Reading
from .zones import zone_of

_SWAPPABLE = re.compile(r"\s*(\w{3,9},? )?\d\d?[-/. ]+\d\d?[-/. ]+\d+")
_SEASON = re.compile(r"(\d{4})[-/](\d\d)")


def read_dates(study: Cells, forced: bool = False) -> Reading | None:
    series = study.series
    if series.dtype.kind == "M":
        column = Date(study.name, study.markers, zone=zone_of(study, ""))
        seconds = column.seconds(series)
        latest = _asked_year(study) or latest_year_around(years_of(seconds))
        column = replace(column, latest_year=latest)
        return Reading(column, _moments(pd.Series(seconds, series.index), column))
    if not forced and series.dtype.kind in "ium" and not _could_be_compact_dates(series):
        return None
    sample = study.sample(SCREENED)
    dates, clocks = max(count_dates(sample, o) for o in ORDERS), count_dates(sample, CLOCK)
    most = 0.6 * len(sample)
    if not forced and (max(dates, clocks) <= most or sum(map(_is_season, sample)) > most):
        return None
    order = CLOCK if clocks > dates else _order(study)
    column = Date(study.name, study.markers, order, zone=zone_of(study, order))
    parsed, errors = study.attempt(column)
    if zoneless := [p for p, error in errors.items() if isinstance(error, ZoneError)]:
        mixed = CellError("is among times of which only some have a zone")
        cure = "Give the zone of the others, as in --time-zone Europe/Oslo."
        raise AmbiguousColumnError(study.complain({zoneless[0]: mixed}, cure))
    if unclear := {p: e for p, e in errors.items() if isinstance(e, AmbiguousCellError)}:
        cure = "Give --day-first, --no-day-first or --year-first, or a --kind if they are no dates."
        raise AmbiguousColumnError(study.complain(unclear, cure))
    if not forced and all(str(value).isdigit() for value in sample):
        years = np.array(parsed) / (365.25 * 86_400) + 1970
        if errors or not 1900 <= np.nanmin(years) <= np.nanmax(years) < 2100:
            return None
    notes: list[str] = []
    if order != CLOCK:
        column, parsed, notes = _place_years(study, column, parsed)
    if errors:
        stray = list(dict.fromkeys(cells.parse_level(study.tally[1][p]) or "" for p in errors))
        swapped = order in ORDERS and any(count_dates(stray, other) for other in ORDERS)
        if swapped or len(stray) > 5 or study.count(errors) > 0.5 * len(series):
            cure = "Spell the dates one way, name the value with --missing, or give a --kind."
            raise AmbiguousColumnError(study.complain(errors, cure))
        column = replace(column, missing=(*column.missing, *stray))
        notes.append(f"{study.name!r} is read as dates, and {quoted(stray)} as missing.")
    return Reading(column, _moments(study.spread(np.array(parsed)), column), notes)


def _asked_year(study: Cells) -> int | None:
    asked = {loose_name(name): year for name, year in study.options.latest_year.items()}
    return asked.get(loose_name(study.name))


def _place_years(
    study: Cells, column: Date, parsed: list[float]
) -> tuple[Date, list[float], list[str]]:
    """Choose the century of two-digit years. Gives the column, its seconds anew, and notes."""
    seconds = np.array(parsed)
    is_short = np.array([has_short_year(value) for value in study.tally[1]])
    usual = years_of(seconds[is_short])
    if not len(usual):
        latest = _asked_year(study) or latest_year_around(years_of(seconds))
        return replace(column, latest_year=latest), parsed, []
    latest = _asked_year(study) or latest_short_year(study.name, usual)
    column = replace(column, latest_year=latest)
    if _asked_year(study) is None and usual.max() <= this_year():
        return column, parsed, []  # They stay as they were read.
    parsed = study.attempt(column)[0]
    years = years_of(np.array(parsed)[is_short])
    note = (
        f"The two-digit years in {study.name!r} are read as {years.min()} to {years.max()}; "
        "--latest-year changes that."
    )
    return column, parsed, [note]


def _is_season(value: Any) -> bool:
    """2001-02 may be a month, but not beside 2002-03 and 2003-04."""
    match = _SEASON.fullmatch(str(value).strip())
    return match is not None and (int(match[1]) + 1) % 100 == int(match[2])


def _could_be_compact_dates(series: pd.Series) -> bool:
    if series.dtype.kind == "m" or not series.count():
        return False
    return bool(series.min() > 19_000_000 and series.max() < 21_000_000)


def count_dates(values: list[Any], order: str) -> int:
    count = 0
    for value in values:
        try:
            parse_moment(value, order)
        except CellError:
            continue
        count += 1
    return count


def _order(study: Cells) -> str:
    """The order that more of the column's dates fit, or none if that does not tell."""
    # ISO dates say nothing, and one of each day is enough.
    matches = (_SWAPPABLE.match(value) for value in study.tally[1] if isinstance(value, str))
    days = list({match[0]: match.string for match in matches if match}.values())
    day_first, month_first, year_first = (count_dates(days, order) for order in ORDERS)
    if study.options.year_first and (year_first or not days):
        return YEAR_FIRST
    if study.options.day_first is not None:
        return DAY_FIRST if study.options.day_first else MONTH_FIRST
    if year_first >= max(day_first, month_first):
        return ""  # Never chosen unasked: it fits most day-first dates, and even 31/02/24.
    if day_first == month_first:
        return study.order
    return DAY_FIRST if day_first > month_first else MONTH_FIRST


def _moments(seconds: pd.Series, column: Date) -> pd.Series:
    micros = np.round(seconds.to_numpy() * 1e6)
    ticks = np.where(np.isnan(micros), np.iinfo(np.int64).min, micros).astype(np.int64)
    if column.order == CLOCK:
        return pd.Series(ticks.view("m8[us]"), seconds.index)
    moments = pd.Series(ticks.view("M8[us]"), seconds.index)
    if column.zone == NO_ZONE:
        return moments
    zone = UTC if column.zone == OFFSETS_ONLY else column.zone
    return moments.dt.tz_localize(UTC).dt.tz_convert(find_zone(zone))
