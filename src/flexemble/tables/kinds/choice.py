"""Which kind a column is."""

import numpy as np
import pandas as pd

from ...errors import UserError
from ...runtime.encoding.cells import CellError
from ...runtime.encoding.columns import Boolean, Category, Text
from .dates import read_dates
from .numbers import read_numbers, read_quantities
from .study import SCREENED, Cells, Reading
from .words import read_levels, read_words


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
        readers = (_read_truths, read_dates, read_quantities, read_words)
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
