"""What a column holds, judged from its cells."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError
from ..options.table import ReadOptions
from ..runtime.encoding import cells
from ..runtime.encoding.cells import AmbiguousCellError, CellError
from ..runtime.encoding.columns import Boolean, Category, Column, Date, Number, Text, split_words
from ..runtime.encoding.dates import CLOCK, DAY_FIRST, MONTH_FIRST, ORDERS, YEAR_FIRST, parse_moment
from ..runtime.encoding.frames import bad_cell, distinct, parse_distinct, quoted, row_number
from .spelling import OTHER_MARK, decimal_evidence, only_mark

_CODE = re.compile(r"0[0-9]+")
_MEASURE = re.compile(r"[-+]?[\d.,]+\s*([^\d\s.,][^\s]{0,9})")
_SWAPPABLE = re.compile(r"\s*(\w{3,9},? )?\d\d?[-/. ]+\d\d?[-/. ]+\d+")
_SEASON = re.compile(r"(\d{4})[-/](\d\d)")
_SCREENED = 200
_STRAY_SHARE = 0.03


class AmbiguousColumnError(UserError):
    """A column with two readings, which an option settles."""


@dataclass(frozen=True)
class Reading:
    """A column's parsed cells, and the rules that gave them, with nothing fitted yet."""

    column: Column
    values: pd.Series
    notes: list[str] = field(default_factory=list)


@dataclass
class Cells:
    """A column under study. `decimal` and `order` are as in the rest of its table, if known."""

    name: str
    series: pd.Series
    options: ReadOptions
    decimal: str | None = None
    order: str = ""

    @cached_property
    def markers(self) -> tuple[str, ...]:
        return tuple(filter(None, map(cells.parse_level, self.options.missing)))

    @cached_property
    def tally(self) -> tuple[np.ndarray, list[Any]]:
        return distinct(self.series)

    def sample(self, size: int) -> list[Any]:
        """Distinct values spread through the column, less those that stand for no value."""
        values = self.tally[1]
        spread = values[:: max(1, len(values) // size)]
        levels = map(Column(self.name, self.markers).parse, spread)
        return [v for v, x in zip(spread, levels, strict=True) if x and not cells.says_no_value(x)]

    def attempt(self, column: Column) -> tuple[list[float], dict[int, CellError]]:
        """Each distinct value as `column` parses it, and by position the errors of the others."""
        parsed, errors = [], {}
        for position, value in enumerate(self.tally[1]):
            try:
                parsed.append(column.parse(value))
            except CellError as error:
                parsed.append(np.nan)
                errors[position] = error.with_traceback(None)
        return parsed, errors

    def count(self, positions: Any) -> int:
        return int(np.bincount(self.tally[0], minlength=len(self.tally[1]))[list(positions)].sum())

    def complain(self, errors: Mapping[int, CellError], cure: str) -> str:
        position, error = next(iter(errors.items()))
        row = row_number(self.series, int(np.argmax(self.tally[0] == position)))
        return f"{bad_cell(row, self.name, self.tally[1][position], error)} {cure}"

    def spread(self, parsed: np.ndarray) -> pd.Series:
        return pd.Series(parsed[self.tally[0]], self.series.index, copy=False)


def interpret(study: Cells, kind: str | None = None) -> Reading | None:
    """Read a column as `kind`, or as what it seems to be. None if it holds lists or objects."""
    if kind in ("category", "text"):
        return read_levels(study, Category if kind == "category" else Text)
    dtype = study.series.dtype
    if kind is None and isinstance(dtype, pd.CategoricalDtype):
        return read_levels(study, Category)
    try:
        if kind is not None:
            reader = {"number": read_quantities, "date": read_dates, "boolean": _read_truths}[kind]
            return reader(study, True)
        if dtype.kind == "f":
            return read_numbers(study)
        readers = (_read_truths, read_dates, read_quantities, _read_words)
        return next(filter(None, (read(study) for read in readers)), None)
    except CellError:
        return None


def _read_truths(study: Cells, forced: bool = False) -> Reading | None:
    if not forced:
        if study.series.dtype.kind in "iuMm":
            return None
        spellings = {str(value).strip().lower() for value in study.sample(_SCREENED)}
        if not spellings or not spellings <= {"true", "false"}:
            return None
    column = Boolean(study.name, study.markers)
    parsed, errors = study.attempt(column)
    if errors and forced:
        raise UserError(study.complain(errors, "Correct it, or name it with --missing."))
    return None if errors else Reading(column, study.spread(np.array(parsed)).astype("boolean"))


def read_numbers(study: Cells, forced: bool = False) -> Reading | None:
    """Numbers, with a little stray text taken for missing. Codes such as 007 are not numbers."""
    column = Number(study.name, study.markers, decimal=study.decimal or ".")
    if (numbers := column.floats(study.series)) is not None:
        if study.series.dtype.kind == "f" or not column.missing:
            exact = pd.Series(numbers, study.series.index, copy=False)
            return Reading(column, exact if study.series.dtype.kind in "fb" else study.series)
        return Reading(column, study.series.mask(np.isnan(numbers)))
    if not forced and not _could_be_numbers(study):
        return None
    evidence = decimal_evidence(study.tally[1][:: max(1, len(study.tally[1]) // 5000)])
    if decimal := study.options.decimal or only_mark(evidence) or study.decimal:
        other = OTHER_MARK[decimal]
        grouped = other not in evidence and any(other in str(v) for v in study.tally[1])
        column = replace(column, decimal=decimal, thousands=other if grouped else "")
    parsed, errors = study.attempt(column)
    unclear = {p: error for p, error in errors.items() if isinstance(error, AmbiguousCellError)}
    stray = {p: error for p, error in errors.items() if p not in unclear}
    good = [p for p, number in enumerate(parsed) if number == number or p in unclear]
    if not forced and not _mostly_numbers(study, parsed, good, stray):
        return None
    if unclear:
        raise AmbiguousColumnError(study.complain(unclear, "Give --decimal . or --decimal ,"))
    if stray and (not good or not all(isinstance(study.tally[1][p], str) for p in stray)):
        if forced:
            raise UserError(study.complain(stray, "The column must hold numbers."))
        return None
    notes = []
    if stray:
        words = quoted(dict.fromkeys(study.tally[1][p] for p in stray), 3)
        notes.append(
            f"{study.name!r} is read as numbers, and its {study.count(stray):,} cell(s) of text "
            f"({words}) as missing; --kind changes that."
        )
    holds_big_integers = any(type(number) is int for number in parsed)
    values = study.spread(np.array(parsed, object if holds_big_integers else float))
    return Reading(replace(column, lenient=bool(stray)), values, notes)


def read_quantities(study: Cells, forced: bool = False) -> Reading | None:
    """Numbers, with a unit or without."""
    reading = read_numbers(study) or _read_measures(study, 1 if forced else 11)
    return reading or (read_numbers(study, True) if forced else None)


def _read_measures(study: Cells, fewest: int) -> Reading | None:
    """Numbers that all carry one unit, such as "12 kg". The -01-01 of yearly dates is none."""
    sample = study.sample(_SCREENED)
    matches = [_MEASURE.fullmatch(str(value).strip()) for value in sample]
    units = {match and match[1] for match in matches}
    unit = units.pop() if len(units) == 1 else None
    if not unit or len(sample) < fewest or _count_dates(sample, DAY_FIRST) == len(sample):
        return None
    bare = [v.strip().removesuffix(unit) if isinstance(v, str) else v for v in study.tally[1]]
    reading = read_numbers(replace(study, series=study.spread(np.array(bare, object))))
    if reading is None or not isinstance(reading.column, Number):
        return None
    return replace(reading, column=replace(reading.column, unit=unit))


def _could_be_numbers(study: Cells) -> bool:
    sample = study.sample(_SCREENED)
    numeric = sum(not isinstance(v, str) or bool(cells.number_readings(v)) for v in sample)
    if not sample or numeric < 0.3 * len(sample):
        return False
    texts = [value.strip() for value in study.tally[1] if isinstance(value, str)]
    padded = any(text[:1] == "0" and _CODE.fullmatch(text) for text in texts)
    return not padded or bool(decimal_evidence(texts[:5000]))


def _mostly_numbers(study: Cells, parsed: list[float], good: list[int], stray: Any) -> bool:
    """Few stray cells, or few stray words among many numbers. 2, 3, 4, "5more" is a category."""
    if not stray:
        return bool(good)
    numbers, words = len({parsed[p] for p in good}), len({str(study.tally[1][p]) for p in stray})
    number_rows, stray_rows = study.count(good), study.count(stray)
    few = stray_rows <= max(2, _STRAY_SHARE * number_rows) and numbers > words
    return few or (numbers > max(10, 4 * words) and words <= 10 and 2 * number_rows > stray_rows)


def read_dates(study: Cells, forced: bool = False) -> Reading | None:
    series = study.series
    if series.dtype.kind == "M":
        column = Date(study.name, study.markers)
        return Reading(column, _moments(pd.Series(column.seconds(series), series.index), column))
    if not forced and series.dtype.kind in "ium" and not _could_be_compact_dates(series):
        return None
    sample = study.sample(_SCREENED)
    dates, clocks = max(_count_dates(sample, o) for o in ORDERS), _count_dates(sample, CLOCK)
    most = 0.6 * len(sample)
    if not forced and (max(dates, clocks) <= most or sum(map(_is_season, sample)) > most):
        return None
    order = CLOCK if clocks > dates else _order(study)
    column = Date(study.name, study.markers, order)
    parsed, errors = study.attempt(column)
    if unclear := {p: e for p, e in errors.items() if isinstance(e, AmbiguousCellError)}:
        cure = "Give --day-first, --no-day-first or --year-first, or a --kind if they are no dates."
        raise AmbiguousColumnError(study.complain(unclear, cure))
    if not forced and all(str(value).isdigit() for value in sample):
        years = np.array(parsed) / (365.25 * 86_400) + 1970
        if errors or not 1900 <= np.nanmin(years) <= np.nanmax(years) < 2100:
            return None
    notes = []
    if errors:
        stray = list(dict.fromkeys(cells.parse_level(study.tally[1][p]) or "" for p in errors))
        swapped = order in ORDERS and any(_count_dates(stray, other) for other in ORDERS)
        if swapped or len(stray) > 5 or study.count(errors) > 0.5 * len(series):
            cure = "Spell the dates one way, name the value with --missing, or give a --kind."
            raise AmbiguousColumnError(study.complain(errors, cure))
        column = replace(column, missing=(*column.missing, *stray))
        notes.append(f"{study.name!r} is read as dates, and {quoted(stray)} as missing.")
    return Reading(column, _moments(study.spread(np.array(parsed)), column), notes)


def _is_season(value: Any) -> bool:
    """2001-02 may be a month, but not beside 2002-03 and 2003-04."""
    match = _SEASON.fullmatch(str(value).strip())
    return match is not None and (int(match[1]) + 1) % 100 == int(match[2])


def _could_be_compact_dates(series: pd.Series) -> bool:
    if series.dtype.kind == "m" or not series.count():
        return False
    return bool(series.min() > 19_000_000 and series.max() < 21_000_000)


def _count_dates(values: list[Any], order: str) -> int:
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
    day_first, month_first, year_first = (_count_dates(days, order) for order in ORDERS)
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
    return pd.Series(ticks.view("m8[us]" if column.order == CLOCK else "M8[us]"), seconds.index)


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


def _read_words(study: Cells) -> Reading | None:
    """Text is phrases that seldom repeat, or long ones of many sorts. The rest are categories."""
    try:
        reading = read_levels(study, Category)
    except UserError:
        return None
    levels = reading.values.cat.categories
    if len(levels) <= 10:
        return reading
    sample = levels[:: max(1, len(levels) // _SCREENED)]
    words = np.mean([len(split_words(s)) if " " in s or not s.isascii() else 1 for s in sample])
    varied = len(levels) > 0.5 * reading.values.count()
    if (varied and words >= 1.8) or (len(levels) > 200 and words >= 5):
        return replace(reading, column=Text(study.name, study.markers))
    return reading
