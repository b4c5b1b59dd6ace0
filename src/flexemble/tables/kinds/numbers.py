"""Columns of numbers, with a unit or without."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import UserError
from ...runtime.encoding import cells
from ...runtime.encoding.cells import AmbiguousCellError, CellError
from ...runtime.encoding.columns import Number
from ...runtime.encoding.columns.number import digest
from ...runtime.encoding.dates import CLOCK, DAY, DAY_FIRST, parse_moment
from ...runtime.encoding.durations import SECONDS_IN, duration_seconds
from ...runtime.encoding.frames import quoted
from ..spelling import OTHER_MARK, decimal_evidence, only_mark
from .dates import count_dates
from .study import SCREENED, AmbiguousColumnError, Cells, Reading

_CODE = re.compile(r"0[0-9]+")
_MEASURE = re.compile(r"[-+]?[\d.,]+\s*([^\d\s.,][^\s]{0,9})")
_WHOLE_DAYS = re.compile(r"-?\d+ days?")
_STRAY_SHARE = 0.03


def read_numbers(study: Cells, forced: bool = False, unit_seconds: int = 0) -> Reading | None:
    """Numbers, with a little stray text taken for missing. Codes such as 007 are not numbers."""
    column = Number(
        study.name, study.markers, decimal=study.decimal or ".", unit_seconds=unit_seconds
    )
    if (numbers := column.floats(study.series)) is not None:
        if study.series.dtype.kind == "f" or not column.missing:
            exact = pd.Series(numbers, study.series.index, copy=False)
            return Reading(column, exact if study.series.dtype.kind in "fb" else study.series)
        return Reading(column, study.series.mask(np.isnan(numbers)))
    if not forced and not unit_seconds and not _could_be_numbers(study):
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
        words = dict.fromkeys(study.tally[1][p] for p in stray)
        column = replace(column, stray=tuple(sorted(set(map(digest, words)))))
        notes.append(
            f"{study.name!r} is read as numbers, and its {study.count(stray):,} cell(s) of text "
            f"({quoted(words, 3)}) as missing; --kind changes that."
        )
    holds_big_integers = any(type(number) is int for number in parsed)
    values = study.spread(np.array(parsed, object if holds_big_integers else float))
    return Reading(column, values, notes)


def read_quantities(study: Cells, forced: bool = False) -> Reading | None:
    """Numbers, with a unit or without, and lengths of time."""
    reading = read_durations(study) or read_numbers(study)
    reading = reading or _read_measures(study, 1 if forced else 11)
    return reading or (read_numbers(study, True) if forced else None)


def _read_measures(study: Cells, fewest: int) -> Reading | None:
    """Numbers that all carry one unit, such as "12 kg". The -01-01 of yearly dates is none."""
    sample = study.sample(SCREENED)
    matches = [_MEASURE.fullmatch(str(value).strip()) for value in sample]
    units = {match and match[1] for match in matches}
    unit = units.pop() if len(units) == 1 else None
    if not unit or len(sample) < fewest or count_dates(sample, DAY_FIRST) == len(sample):
        return None
    bare = [v.strip().removesuffix(unit) if isinstance(v, str) else v for v in study.tally[1]]
    reading = read_numbers(replace(study, series=study.spread(np.array(bare, object))))
    if reading is None or not isinstance(reading.column, Number):
        return None
    column = replace(reading.column, unit=unit, unit_seconds=SECONDS_IN.get(unit, 0))
    return replace(reading, column=column)


def read_durations(study: Cells) -> Reading | None:
    """Lengths of time, in seconds. A column of only "18:30:00" or "3 days" is left to others."""
    if study.series.dtype.kind == "m":
        return read_numbers(study, forced=True, unit_seconds=1)
    if study.series.dtype.kind not in "OU":
        return None
    sample = study.sample(SCREENED)
    lengths = [value for value in sample if duration_seconds(value) is not None]
    if len(lengths) <= 0.6 * len(sample) or not any(map(_is_only_a_duration, study.tally[1])):
        return None
    return read_numbers(study, unit_seconds=1)


def _is_only_a_duration(value: Any) -> bool:
    """Whether it is a length of time that is neither a time of day nor a number with a unit."""
    if duration_seconds(value) is None or _WHOLE_DAYS.fullmatch(str(value).strip()):
        return False
    try:
        return not 0 <= parse_moment(value, CLOCK) <= DAY  # Timetables end the day at 24:00:00.
    except CellError:
        return True


def _could_be_numbers(study: Cells) -> bool:
    sample = study.sample(SCREENED)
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
