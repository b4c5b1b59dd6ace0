"""Lines that have a row's shape but are none: repeated headers, totals and footnotes."""

import re
from collections.abc import Iterable, Iterator
from math import isclose
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.encoding.cells import number_readings, says_no_value
from ..runtime.encoding.columns import Text
from ..runtime.encoding.frames import distinct, quoted, tidy_name
from .formulas import Uncalculated
from .layout import UNNAMED
from .request import Request
from .signs import (
    blank_cells,
    blank_rows,
    has_a_word,
    holds_values,
    is_blank,
    is_known,
    is_remark,
    is_value,
    starts_like_a_note,
)

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)
_MOST_FOOTER_ROWS = 20
_CONTEXT_ROWS = 1000  # A possible footer is compared with so many rows above it.
_FEW_ROWS = 10  # Under this, a row may well be the largest by far without being a total.


def without_margins(frames: Iterable[pd.DataFrame], request: Request) -> Iterator[pd.DataFrame]:
    """Drop repeated headers, then the blank rows, totals and footnotes that end the table.

    Blank rows inside a streamed table stay, so that predictions line up with its rows. So do
    those that end a table of one column, which has no other way to write a missing value.
    """
    held: list[pd.DataFrame] = []  # What ends the table, unless more rows follow.
    footer: list[str] = []
    earlier = None
    for frame in frames:
        frame = _without_headers(frame, request)
        if request.whole or frame.shape[1] > 1:
            used = np.flatnonzero(~blank_rows(frame))
        else:
            used = np.arange(len(frame))
        labels = _footer_labels(frame, used, earlier, request)
        if request.whole and len(used) < len(frame):
            frame, used = frame.iloc[used], np.arange(len(used))
        rows = used[: len(used) - len(labels)]
        cut = rows[-1] + 1 if len(rows) else 0
        if cut or earlier is None:
            yield from held
            yield frame.iloc[:cut]
            held, footer = [], []
            earlier = _continued(earlier, frame.iloc[:cut]).tail(_CONTEXT_ROWS)
        if cut < len(frame):
            held.append(frame.iloc[cut:])
            footer += labels
    if footer:
        lines = f"{len(footer)} line(s) of totals or notes"
        request.notes.append(f"Skipped {lines} below the table: {quoted(footer, 3)}.")
    elif held:
        request.notes.append(f"Skipped {sum(map(len, held)):,} empty row(s) below the table.")


def _continued(earlier: pd.DataFrame | None, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, after those of earlier frames if they are too few to judge a footer by."""
    return rows if earlier is None or len(rows) >= 10 * _FEW_ROWS else pd.concat([earlier, rows])


def _without_headers(frame: pd.DataFrame, request: Request) -> pd.DataFrame:
    """Files joined end to end repeat their header."""
    named = [p for p, name in enumerate(frame.columns) if not name.startswith(UNNAMED)]
    if len(named) < 2 or frame.columns[named[0]].isdigit():
        return frame
    # A joined file may start with a byte order mark, so the second name is looked for too.
    repeats = np.zeros(len(frame), bool)
    for position in named[:2]:
        same = frame.iloc[:, position] == frame.columns[position]
        repeats |= same.to_numpy(bool, na_value=False)
    for position in named:
        if not repeats.any():
            return frame
        repeats[repeats] = _holds_own_name(frame.iloc[repeats, position])
    if not repeats.any() or _names_are_levels(frame.iloc[~repeats, named], request):
        return frame
    request.notes.append(f"Skipped {repeats.sum()} repeat(s) of the header.")
    return frame[~repeats]


def _holds_own_name(series: pd.Series) -> np.ndarray:
    codes, values = distinct(series)
    return np.array([tidy_name(value) == series.name for value in values])[codes]


def _names_are_levels(others: pd.DataFrame, request: Request) -> bool:
    """A survey's ticked box holds its own name, so a row with every tick equals the header."""
    if request.schema:
        saved = [name for name in others.columns if request.saved_column(name)]
        return all(is_known(name, name, request) for name in saved)
    return all(
        _holds_own_name(series).any() or blank_cells(series).all() for _, series in others.items()
    )


def _footer_labels(
    frame: pd.DataFrame, used: np.ndarray, earlier: pd.DataFrame | None, request: Request
) -> list[str]:
    """The first cell of each footer line among the last of the `used` rows."""
    labels: list[str] = []
    for row in used[::-1][:_MOST_FOOTER_ROWS]:
        cells = frame.iloc[row].tolist()
        filled = [position for position, cell in enumerate(cells) if not is_blank(cell)]
        if not filled or is_value(label := cells[filled[0]]) or says_no_value(label):
            break
        if len(filled) > 1 and not _TOTAL.fullmatch(label.strip()):
            break
        if not _is_footer(cells, filled, _continued(earlier, frame.iloc[:row]), request):
            break
        labels.insert(0, label)
    return labels


def _is_footer(cells: list[Any], filled: list[int], above: pd.DataFrame, request: Request) -> bool:
    """Of a line that starts with a word such as "Total", or has only one cell."""
    label, name, column = cells[filled[0]], above.columns[filled[0]], above.iloc[:, filled[0]]
    if is_known(label, name, request) or (column == label).any():
        return False  # It is a level, as among basic, partial and total cover.
    out_of_place = holds_values(column.tail(50).tolist())
    if len(filled) > 1:
        numbers = {position: cells[position] for position in filled[1:]}
        if not all(map(is_value, numbers.values())):
            return False
        return out_of_place or _adds_up(numbers, above.tail(_CONTEXT_ROWS))
    if out_of_place and _TOTAL.fullmatch(label.strip()):
        return True
    if filled[0] > 1 or len(cells) <= 2 or isinstance(request.saved_column(name), Text):
        return False
    if out_of_place:
        return has_a_word(label)
    # One cell may be all that is known of a row, so a note needs two signs.
    set_apart = blank_rows(above.tail(3)).any()
    return is_remark(label) and bool(set_apart or starts_like_a_note(label))


def _adds_up(numbers: dict[int, Any], above: pd.DataFrame) -> bool:
    """`numbers` holds a line's cells by position. Some totals are means, and match no sum."""
    sums = (_is_sum(cell, above.iloc[:, position].tolist()) for position, cell in numbers.items())
    return all(sums) if len(above) < _FEW_ROWS else any(sums)


def _is_sum(cell: Any, column: list[Any]) -> bool:
    """Equal to the column's sum or, since that may reach further up, far above all its cells."""
    if isinstance(cell, Uncalculated):
        return True
    readings = [number_readings(str(part)) for part in column]
    for mark, total in number_readings(str(cell)).items():
        parts = np.array([reading[mark] for reading in readings if reading.get(mark)], float)
        if len(parts) > 1 and isclose(total, parts.sum(), rel_tol=1e-3):
            return True
        sizes = np.abs(parts)
        if len(parts) >= _FEW_ROWS and abs(total) > max(sizes.max(), 3 * sizes.mean()):
            return True
    return False
