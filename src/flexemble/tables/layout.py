"""Where the rows start in a sheet or text file: below its titles, its header and its units."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np

from ..errors import UserError
from ..runtime.encoding.cells import says_no_value
from ..runtime.encoding.frames import loose_name, quoted, tidy_name
from .request import Request
from .signs import (
    Row,
    holds_values,
    is_blank,
    is_comment,
    is_known,
    is_remark,
    is_value,
    model_reads,
)

SAMPLE_ROWS = 200
UNNAMED = "Unnamed: "  # As pandas has it, so that a frame it read fits a model trained on the file.


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # The first row of data.


def find_layout(rows: Sequence[Row], request: Request) -> Layout:
    """Find the header among a table's first rows. Without one, columns are named 0, 1, 2..."""
    filled = [[i for i, cell in enumerate(row) if not is_blank(cell)] for row in rows]
    if not any(filled):
        raise UserError("The table is empty.")
    usual = float(np.median([len(cells) for cells in filled if cells]))
    candidates = [
        n
        for n, cells in enumerate(filled)
        if len(cells) > usual / 2 or (cells == [1] and len(rows[n]) == 2)
    ]
    # A remark that happens to hold separators differs in length from the rows below it.
    last = len(rows[candidates[len(candidates) // 2]])
    first = next((n for n in candidates if not is_comment(rows[n]) or len(rows[n]) == last), 0)
    has_header = request.options.header
    if has_header is not False and (named := _named_row(rows, first, request)) is not None:
        first, has_header = named, True
    body = [row for row in rows[first + 1 :] if row]
    if has_header is None:
        has_header = _looks_like_header(rows[first], body, request)
        if not has_header:
            request.notes.append("Found no header, so columns are named 0, 1, 2... (see --header).")
    if not has_header:
        while first and _is_sparse_row(rows[first - 1], rows[first:], request):
            first -= 1
    if skipped := sum(map(bool, filled[:first])):
        request.notes.append(f"Skipped {skipped} line(s) above the table.")
    if not has_header:
        return Layout([str(i) for i in range(len(rows[first]))], first)
    header = list(rows[first])
    if body and all(len(row) == len(header) + 1 for row in body):
        # A separator ends each row of data, or else R wrote row names with no heading.
        header.insert(len(header) if all(is_blank(row[-1]) for row in body) else 0, "")
    names = [_heading(cell) or f"{UNNAMED}{i}" for i, cell in enumerate(header)]
    if len(body) > 5 and _holds_units(rows[first + 1], names, body[1:], request):
        units = quoted((cell for cell in rows[first + 1] if not is_blank(cell)), 3)
        request.notes.append(f"Skipped the row of units or subheadings below the header: {units}.")
        first += 1
    return Layout(names, first + 1)


def _is_sparse_row(row: Row, below: Sequence[Row], request: Request) -> bool:
    """Whether a line with few cells, above a table with no header, is a row and not a title."""
    if len(below[0]) == 1 and all(map(is_blank, row)):
        return True  # A missing value in a table of one column.
    if len(row) != len(below[0]) or all(map(is_blank, row)):
        return False
    for position, (cell, column) in enumerate(zip(row, zip_longest(*below), strict=False)):
        if is_value(cell) or says_no_value(str(cell)) or cell in column:
            continue
        could_be_title = is_remark(cell) or holds_values(column)
        if could_be_title and not is_known(cell, str(position), request):
            return False
    return True


def _holds_units(row: Row, names: list[str], body: Sequence[Row], request: Request) -> bool:
    """Words above several columns of values, in a row with no cell that data would have."""
    if any(map(is_value, row)) or model_reads(row, names, request):
        return False
    units = dashes = other_words = 0
    for cell, name, column in zip(row, names, zip_longest(*body), strict=False):
        if says_no_value(str(cell)):
            dashes += cell == "-"
        elif cell in column or is_known(cell, name, request):
            return False
        elif holds_values(column[:30]):
            units += 1
        else:
            other_words += 1
    # A dash is the unit of a plain number.
    return units > 1 or (units == 1 and dashes > 0 and other_words == 0)


def _heading(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer()
    return tidy_name(int(cell) if whole else "" if cell is None else cell)


def count_expected(row: Row, request: Request) -> int:
    """How many of the names looked for are in this row. A numeric name proves nothing."""
    expected = {loose_name(name) for name in request.expected if not name.isdigit()}
    return len(expected & {loose_name(cell) for cell in row})


def _named_row(rows: Sequence[Row], first: int, request: Request) -> int | None:
    """The row that holds the expected names, as under a line of group headings or settings."""
    counts = {n: count_expected(rows[n], request) for n in range(first, min(first + 20, len(rows)))}
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return None
    # A label given by mistake for the target would come up again and again.
    repeats = sum(count_expected(row, request) > 0 for row in rows[best + 1 : best + 50])
    return best if best == first or not (repeats or any(map(is_value, rows[best]))) else None


def _is_numbered_header(row: Row, body: Sequence[Row]) -> bool:
    """Years, or the column numbers that pandas writes, in a row that could not pass for data."""
    numbers, recurs = [], []
    for position, cell in enumerate(row):
        column = [below[position] for below in body if position < len(below)]
        if (heading := _heading(cell)).isdecimal():
            numbers.append(int(heading))
            recurs.append(cell in column)
        elif heading and (is_value(cell) or cell in column):
            return False
    in_a_run = len(numbers) > 1 and all(b == a + 1 for a, b in pairwise(numbers))
    return in_a_run and (numbers[-1] > 1000 or numbers[0] == 0) and not all(recurs)


def _looks_like_header(row: Row, body: Sequence[Row], request: Request) -> bool:
    if _is_numbered_header(row, body):
        return True
    headings = list(map(_heading, row))
    if any(n.isdecimal() and int(n) >= len(row) and n in headings for n in request.expected):
        return True
    named = values = recurring = 0
    for position, (cell, column) in enumerate(zip(row, zip_longest(*body[:30]), strict=False)):
        below = [c for c in column if c is not None and not says_no_value(str(c))]
        if says_no_value(str(cell)) or not below:
            continue
        if not is_value(cell) and is_known(cell, str(position), request):
            recurring += 1
        elif holds_values(below):
            values += is_value(cell)
            named += not is_value(cell)
        else:
            recurring += cell in below
    if named or values:
        return named > 0 and 4 * named >= values
    return 2 * recurring <= len(row) if body else not all(map(is_value, row))
