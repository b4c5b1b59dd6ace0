"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import UserError
from ..runtime.encoding.frames import loose_name, quoted
from . import limits
from .formulas import Uncalculated, column_number, find_uncalculated
from .layout import SAMPLE_ROWS, count_expected, find_layout
from .margins import without_margins
from .request import Request

_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read_workbook(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    if zipfile.is_zipfile(path):
        _check_archive(path)
    with CalamineWorkbook.from_path(path) as workbook:
        sheet = _choose_sheet(workbook, request)
        uncalculated = find_uncalculated(path, sheet)
        rows = _rows_with(workbook, sheet, uncalculated) if uncalculated else _rows(workbook, sheet)
    layout = find_layout(rows[:SAMPLE_ROWS], request)
    limits.check_shape(len(rows), len(layout.names))
    # Workbooks store 3 as 3.0.
    cells = [
        [int(c) if type(c) is float and c.is_integer() and abs(c) < 1e15 else c for c in row]
        for row in rows[layout.start :]
    ]
    table = pd.DataFrame(cells, columns=layout.names, dtype=object)
    for frame in without_margins([table], request):
        if uncalculated:
            _refuse_uncalculated(frame, request)
        yield frame


def _rows_with(
    workbook: CalamineWorkbook, sheet: str, formulas: list[Uncalculated]
) -> list[list[Any]]:
    """The rows from cell A1 on, with each of these formulas in its place."""
    cells = workbook.get_sheet_by_name(sheet, load_merged_cells=False)
    rows: list[list[Any]] = cells.to_python(skip_empty_area=False)
    height = max(len(rows), *(formula.row + 1 for formula in formulas))
    width = max(len(rows[0]) if rows else 0, *(formula.column + 1 for formula in formulas))
    _check_range(height, width, "its last formula")
    rows += [[] for _ in range(height - len(rows))]
    for row in rows:
        row += [""] * (width - len(row))
    for formula in formulas:
        rows[formula.row][formula.column] = formula
    return rows


def _refuse_uncalculated(frame: pd.DataFrame, request: Request) -> None:
    dropped = set(map(loose_name, request.dropped))
    for name, series in frame.items():
        if not request.needs(name) or loose_name(name) in dropped:
            continue
        if formula := next((cell for cell in series if isinstance(cell, Uncalculated)), None):
            raise UserError(
                f"Cell {formula.reference}, in column {name!r}, is a formula with no saved result. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )


def _rows(workbook: CalamineWorkbook, sheet: str, most: int | None = None) -> list[list[Any]]:
    return workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=most)


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.check_size(sum(m.file_size for m in archive.infolist()), path.stat().st_size, True)
        for name in archive.namelist():
            with archive.open(name) as member:
                if not (last := _LAST_CELL.search(member.read(4096))):
                    continue
            letters, digits = last[1].decode(), last[2].decode()
            _check_range(int(digits), column_number(letters), f"cell {letters}{digits}")


def _check_range(rows: int, columns: int, corner: str) -> None:
    if rows * columns > limits.MAX_SHEET_CELLS:
        raise UserError(
            f"A sheet reaches {corner}, past the limit of {limits.MAX_SHEET_CELLS:,} cells. "
            "Delete stray cells, or save it as CSV."
        )


def _choose_sheet(workbook: CalamineWorkbook, request: Request) -> str:
    """The sheet asked for, else the first with the expected names, else the first table."""
    names = workbook.sheet_names
    if (wanted := request.options.sheet) is not None:
        choices = {str(n): name for n, name in enumerate(names, 1)}
        choices |= {loose_name(name): name for name in names}
        if loose_name(wanted) not in choices:
            raise UserError(f"The workbook has no sheet {wanted!r}. It has: {quoted(names)}.")
        return choices[loose_name(wanted)]
    scores = {}
    for sheet in workbook.sheets_metadata:
        if sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        if head := _rows(workbook, sheet.name, 30):
            scores[sheet.name] = (
                sheet.visible == SheetVisibleEnum.Visible,
                max(count_expected(row, request) for row in head),
                len(head[0]) > 1,
                len(head),
            )
    if not scores:
        raise UserError("The workbook is empty.")
    chosen = max(scores, key=scores.__getitem__)
    if len(scores) > 1:
        request.notes.append(f"Read sheet {chosen!r} of {quoted(scores)}; --sheet picks another.")
    return chosen
