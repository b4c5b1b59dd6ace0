"""A whole table in memory, with its columns read as what they hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from ..options.table import ReadOptions
from ..runtime.encoding.columns import Date
from ..runtime.encoding.dates import DAY_FIRST, MONTH_FIRST
from ..runtime.encoding.frames import locate, loose_name
from .kinds import AmbiguousColumnError, Cells, Reading, find_twins, interpret
from .layout import UNNAMED
from .request import Request, print_notes
from .signs import blank_cells
from .sources import is_path, read_frames
from .spelling import cast_numbers, file_decimal

_TWIN_SAMPLE = 5000  # Rows enough to meet each of a hundred codes.


@dataclass
class Sheet:
    """Cells as they were written, except that plainly spelled numbers are numbers already."""

    frame: pd.DataFrame
    options: ReadOptions
    decimal: str | None
    notes: list[str]
    typed: bool = True
    index_dates: pd.Series | None = None  # A dated index is no feature, but says when each row is.

    def find(self, name: str) -> str:
        """The table's own spelling of a column that the user named."""
        return self.frame.columns[locate([name], self.frame.columns)[0]]

    def study(self, name: str) -> Cells:
        return Cells(name, self.frame[name], self.options, self.decimal)

    @property
    def kinds(self) -> dict[str, str]:
        return {self.find(name): kind for name, kind in self.options.kinds.items()}

    def interpret(self, names: Iterable[str], strict: bool = True) -> dict[str, Reading | None]:
        """Read columns. An ambiguous one is an error if `strict`, else a category with a note."""
        names, kinds = list(names), self.kinds
        locate(names, self.frame.columns)
        locate(self.options.latest_year, self.frame.columns)
        readings: dict[str, Reading | None] = dict.fromkeys(names)
        unclear = []
        for name in names:
            try:
                readings[name] = interpret(self.study(name), kinds.get(name))
            except AmbiguousColumnError:
                unclear.append(name)
        orders = {r.column.order for r in readings.values() if r and isinstance(r.column, Date)}
        orders &= {DAY_FIRST, MONTH_FIRST}
        for name in unclear:
            study = self.study(name)
            if len(orders) == 1:
                (study.order,) = orders
            try:
                readings[name] = interpret(study, kinds.get(name))
            except AmbiguousColumnError as error:
                if strict:
                    raise
                self.notes.append(str(error))
                readings[name] = interpret(study, "category")
        return readings


def read_sheet(source: Any, request: Request, verbatim: Iterable[str] = ()) -> Sheet:
    """Read all rows. The `verbatim` columns are not cast to numbers."""
    frame = _join(list(read_frames(source, request)))
    options = request.options
    decimal = options.decimal or file_decimal(frame, request.separator)
    as_text = [name for name, kind in options.kinds.items() if kind in ("category", "text")]
    spared = set(map(loose_name, [*verbatim, *as_text]))
    # One column at a time, so that a column's text is freed as its numbers arrive.
    index, columns = frame.index, list(frame.items())
    del frame
    names, kept = [], []
    while columns:
        name, series = columns.pop(0)
        if loose_name(name) not in spared:
            series = _cast_unless_codes(series, decimal or ".")
        spare = is_path(source) and name.startswith(UNNAMED) and series.dtype.kind in "OU"
        if not (spare and blank_cells(series).all()):
            names.append(name)
            kept.append(series)
    pa.default_memory_pool().release_unused()
    frame = pd.DataFrame(dict(enumerate(kept)), index, copy=False)
    frame.columns = pd.Index(names, dtype=object)
    return Sheet(frame, options, decimal, request.notes, request.typed, request.index_dates)


def _cast_unless_codes(series: pd.Series, decimal: str) -> pd.Series:
    """As numbers, 4.1 and 4.10 could no longer be told apart."""
    numbers = cast_numbers(series, decimal)
    if numbers is series or numbers.dtype.kind != "f":
        return numbers
    step = max(1, len(series) // _TWIN_SAMPLE)
    spellings = series.array[::step].unique()
    merges_spellings = len(spellings) > len(numbers.array[::step].unique())
    return series if merges_spellings and find_twins(spellings) else numbers


def _join(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)


def read_table(source: Any, **options: Any) -> pd.DataFrame:
    """Read a file as training would: numbers, dates and booleans typed, and the rest as text.

    Takes `kinds`, `missing`, `day_first`, `year_first`, `latest_year`, `time_zone`, `decimal`,
    `header`, `separator`, `encoding` and `sheet`. What was assumed or skipped is printed to
    standard error.
    """
    sheet = read_sheet(source, Request(ReadOptions.parse(**options)))
    columns = {}
    for name, reading in sheet.interpret(sheet.frame.columns).items():
        columns[name] = sheet.frame[name] if reading is None else _familiar(reading)
        sheet.notes += reading.notes if reading else []
    print_notes(sheet.notes)
    return pd.DataFrame(columns, copy=False)


def _familiar(reading: Reading) -> pd.Series:
    """In the types that pandas' own readers give."""
    values = reading.values
    if reading.column.kind in ("category", "text"):
        return values.astype(object).infer_objects()
    if values.dtype.kind == "m":
        return (values + pd.Timestamp(0)).dt.time
    if values.dtype.kind == "b" and not values.hasnans:
        return values.astype(bool)
    if values.dtype.kind == "i" and values.hasnans and values.abs().max() < 2**53:
        return values.astype(float)
    return values
