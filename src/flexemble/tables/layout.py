"""Where the table sits in a sheet or text file: below its titles and above its footnotes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError
from ..runtime.encoding.cells import number_readings, says_no_value
from ..runtime.encoding.frames import distinct, loose_name, tidy_name
from .request import Request

SAMPLE_ROWS = 200
UNNAMED = "Unnamed: "  # As pandas has it, so that a frame it read fits a model trained on the file.
_DATE_LIKE = re.compile(r"\d{1,4}([-/.:]\d{1,4}){2}([ T].*)?")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[#*(`\x1a].*|(?i:source|note|copyright)s?\b.*")
_WORD_OR_RULE = re.compile(r"[^\W\d]{3}|[-=]{3}")

Row = Sequence[Any]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # The first row of data.


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_comment(row: Row) -> bool:
    return bool(row) and isinstance(row[0], str) and re.match(r"#(\s+\w|#)", row[0]) is not None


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
    if skipped := sum(map(bool, filled[:first])):
        request.notes.append(f"Skipped {skipped} line(s) above the table.")
    if not has_header:
        return Layout([str(i) for i in range(len(rows[first]))], first)
    header = list(rows[first])
    if body and all(len(row) == len(header) + 1 for row in body):
        # A separator ends each row of data, or else R wrote row names with no heading.
        header.insert(len(header) if all(is_blank(row[-1]) for row in body) else 0, "")
    names = [_heading(cell) or f"{UNNAMED}{i}" for i, cell in enumerate(header)]
    if len(body) > 5 and _holds_units(rows[first + 1], body[1:30]):
        request.notes.append("Skipped the row of units or subheadings below the header.")
        first += 1
    return Layout(names, first + 1)


def _holds_units(row: Row, body: Sequence[Row]) -> bool:
    """No value at all, and words above several columns of values."""
    if any(map(_is_value, row)):
        return False
    above_values = (
        not says_no_value(str(cell)) and sum(map(_is_value, column)) > 0.8 * len(column)
        for cell, column in zip(row, zip_longest(*body), strict=False)
    )
    return sum(above_values) > 1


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
    return best if best == first or not (repeats or any(map(_is_value, rows[best]))) else None


def _is_value(cell: Any) -> bool:
    if not isinstance(cell, str):
        return cell is not None
    return bool(number_readings(cell) or _DATE_LIKE.fullmatch(cell.strip()))


def _is_numbered_header(row: Row, body: Sequence[Row]) -> bool:
    """Years, or the column numbers that pandas writes, in a row that could not pass for data."""
    numbers, recurs = [], []
    for position, cell in enumerate(row):
        column = [below[position] for below in body if position < len(below)]
        if (heading := _heading(cell)).isdecimal():
            numbers.append(int(heading))
            recurs.append(cell in column)
        elif heading and (_is_value(cell) or cell in column):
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
    for cell, column in zip(row, zip_longest(*body[:30]), strict=False):
        below = [c for c in column if c is not None and not says_no_value(str(c))]
        if says_no_value(str(cell)) or not below:
            continue
        if sum(map(_is_value, below)) > 0.8 * len(below):
            values += _is_value(cell)
            named += not _is_value(cell)
        else:
            recurring += cell in below
    if named or values:
        return named > 0 and 4 * named >= values
    return 2 * recurring <= len(row) if body else not all(map(_is_value, row))


def blank_cells(series: pd.Series) -> np.ndarray:
    codes, values = distinct(series)
    return np.array([is_blank(value) or value is pd.NA for value in values])[codes]


def blank_rows(frame: pd.DataFrame) -> np.ndarray:
    """Each column is asked only about the rows that were blank so far."""
    blank = np.ones(len(frame), bool)
    for position in range(frame.shape[1]):
        series = frame.iloc[:, position]
        if position == 0 and series.dtype != object:
            blank &= (series.str.strip() == "").to_numpy(bool, na_value=True)
        elif blank.any():
            blank[blank] = blank_cells(series[blank])
    return blank


def without_margins(frames: Iterable[pd.DataFrame], request: Request) -> Iterator[pd.DataFrame]:
    """Drop repeated headers, then the blank rows, totals and footnotes that end the table.

    Blank rows inside a streamed table stay, so that predictions line up with its rows.
    """
    held: list[pd.DataFrame] = []
    footer = 0
    for number, frame in enumerate(frames):
        frame = _without_headers(frame, request)
        used = np.flatnonzero(~blank_rows(frame))
        end = len(used)
        while end and len(used) - end < 20 and _is_footer(frame, used[end - 1]):
            end -= 1
        if request.whole and len(used) < len(frame):
            frame, used = frame.iloc[used], np.arange(len(used))
        cut = used[end - 1] + 1 if end else 0
        if cut or number == 0:
            yield from held
            yield frame.iloc[:cut]
            held, footer = [], 0
        if cut < len(frame):
            held.append(frame.iloc[cut:])
            footer += len(used) - end
    if footer:
        request.notes.append(f"Skipped {footer} line(s) of totals or notes below the table.")


def _without_headers(frame: pd.DataFrame, request: Request) -> pd.DataFrame:
    """Files joined end to end repeat their header."""
    repeats = np.ones(len(frame), bool)
    named = [p for p, name in enumerate(frame.columns) if not name.startswith(UNNAMED)]
    if len(named) < 2 or frame.columns[named[0]].isdigit():
        return frame
    for position in named[:2]:
        same = frame.iloc[:, position] == frame.columns[position]
        repeats &= same.to_numpy(bool, na_value=False)
    if not repeats.any():
        return frame
    request.notes.append(f"Skipped {repeats.sum()} repeat(s) of the header.")
    return frame[~repeats]


def is_footnote(line: str, above: Row, width: int) -> bool:
    """Whether a line of one cell is a remark, and not a row that was cut off or wrongly split."""
    if _FOOTNOTE.match(line):
        return True
    is_row = any(line.count(separator) >= width - 1 for separator in "\t;|,")
    out_of_place = all(map(is_blank, above)) or _is_value(above[0])
    return out_of_place and not is_row and _WORD_OR_RULE.search(line) is not None


def _is_footer(frame: pd.DataFrame, row: int) -> bool:
    cells = frame.iloc[row].tolist()
    filled = [i for i, cell in enumerate(cells) if not is_blank(cell) and cell is not pd.NA]
    label = cells[filled[0]]
    if not isinstance(label, str):
        return False
    if _TOTAL.fullmatch(label.strip()):
        # Among a few levels, such as good, average and poor, it is a level too.
        above = frame.iloc[:row, filled[0]]
        if not (above == label).any():
            numeric = all(_is_value(cells[i]) for i in filled[1:])
            return numeric and ("total" in label.lower() or above.head(50).map(_is_value).any())
    if len(filled) > 1 or filled[0] > 1 or len(cells) <= 2 or _is_value(label) or not row:
        return False
    # One word alone in a row may be all that is known of it, so a note needs a second sign.
    above = frame.iloc[max(0, row - 20) : row]
    among_values = above.iloc[:, filled[0]].map(_is_value).mean() > 0.5
    set_apart = blank_rows(above.tail(3)).any()
    return not says_no_value(label) and bool(among_values or set_apart or _FOOTNOTE.match(label))
