"""Which kind a column is."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import UserError
from ...runtime.encoding.cells import CellError
from ...runtime.encoding.columns import Boolean, Text
from ...runtime.encoding.frames import quoted
from .dates import read_dates
from .numbers import read_durations, read_numbers, read_quantities
from .study import SCREENED, Cells, Reading
from .words import find_twins, has_few_values, read_category, read_levels, read_words


def interpret(study: Cells, kind: str | None = None) -> Reading | None:
    """Read a column as `kind`, or as what it seems to be. None if it holds lists or objects."""
    dtype = study.series.dtype
    if kind == "text":
        return read_levels(study, Text(study.name, study.markers))
    if kind == "category" or (kind is None and isinstance(dtype, pd.CategoricalDtype)):
        return read_category(study)
    try:
        if kind is not None:
            reader = {"number": read_quantities, "date": read_dates, "boolean": _read_truths}[kind]
            return reader(study, True)
        if dtype.kind == "f":
            return read_numbers(study)
        readers = (_read_truths, read_durations, read_dates, _read_numbers_or_codes, read_words)
        return next(filter(None, (read(study) for read in readers)), None)
    except CellError:
        return None


def _read_truths(study: Cells, forced: bool = False) -> Reading | None:
    if not forced:
        if study.series.dtype.kind in "iuMm":
            return None
        spellings = {str(value).strip().lower() for value in study.sample(SCREENED)}
        if not spellings or not spellings <= {"true", "false"}:
            return None
    column = Boolean(study.name, study.markers)
    parsed, errors = study.attempt(column)
    if errors and forced:
        raise UserError(study.complain(errors, "Correct it, or name it with --missing."))
    return None if errors else Reading(column, study.spread(np.array(parsed)).astype("boolean"))


def _read_numbers_or_codes(study: Cells) -> Reading | None:
    """A column with both 4.1 and 4.10 holds codes, or else numbers from two sources."""
    reading = read_quantities(study)
    if reading is None or study.series.dtype.kind not in "OU":
        return reading
    if not (twins := find_twins(study.tally[1])):
        return reading
    if has_few_values(study):
        return read_category(study)
    note = (
        f"{study.name!r} is read as numbers, in which {quoted(twins)} are equal. "
        "If they are codes, give it the --kind category."
    )
    return replace(reading, notes=[*reading.notes, note])
