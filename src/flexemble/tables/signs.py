"""The signs that tell a table's own cells from the titles, units and notes around them."""

import re
from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.encoding.cells import CellError, number_readings, parse_level, says_no_value
from ..runtime.encoding.columns import Category
from ..runtime.encoding.frames import distinct
from .request import Request

_DATE_LIKE = re.compile(r"\d{1,4}([-/.:]\d{1,4}){2}([ T].*)?")
_FOOTNOTE = re.compile(r"[#*(`\x1a].*|(?i:source|note|copyright)s?\b.*")
_WORD_OR_RULE = re.compile(r"[^\W\d]{3}|[-=]{3}")

Row = Sequence[Any]


def is_blank(cell: Any) -> bool:
    return cell is None or cell is pd.NA or (isinstance(cell, str) and not cell.strip())


def is_value(cell: Any) -> bool:
    if not isinstance(cell, str):
        return cell is not None
    return bool(number_readings(cell) or _DATE_LIKE.fullmatch(cell.strip()))


def blank_cells(series: pd.Series) -> np.ndarray:
    codes, values = distinct(series)
    return np.array([is_blank(value) for value in values])[codes]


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


def is_comment(row: Row) -> bool:
    return bool(row) and isinstance(row[0], str) and re.match(r"#(\s+\w|#)", row[0]) is not None


def is_footnote(line: str, above: Row, width: int) -> bool:
    """Whether a line of one cell is a remark, and not a row that was cut off or wrongly split."""
    if starts_like_a_note(line):
        return True
    is_row = any(line.count(separator) >= width - 1 for separator in "\t;|,")
    out_of_place = all(map(is_blank, above)) or is_value(above[0])
    return out_of_place and not is_row and has_a_word(line)


def is_remark(text: str) -> bool:
    """Whether it reads like a title or a note, and not like a level such as "New York"."""
    return len(text.split()) >= 3 or ":" in text or text.startswith("*")


def starts_like_a_note(text: str) -> bool:
    return _FOOTNOTE.match(text) is not None


def has_a_word(text: str) -> bool:
    return _WORD_OR_RULE.search(text) is not None


def holds_values(column: Sequence[Any]) -> bool:
    """Whether the cells that are filled are nearly all numbers or dates."""
    filled = [cell for cell in column if not says_no_value(str(cell))]
    return sum(map(is_value, filled)) > 0.8 * len(filled)


def is_known(cell: Any, name: str, request: Request) -> bool:
    """Whether a word is one of the user's missing markers, or one that the model has for `name`."""
    if says_no_value(str(cell)):
        return False
    if parse_level(cell) in map(parse_level, request.options.missing):
        return True
    column = request.saved_column(name)
    if column is None:
        return False
    try:
        feature = column.encode(cell)[0]
    except CellError:
        return False
    if isinstance(column, Category):
        return feature < len(column.levels) or column.parse(cell) is None
    return isnan(feature)


def model_reads(row: Row, names: Sequence[str], request: Request) -> bool:
    """Whether the saved schema takes each of its cells in this row, and one of them has a value."""
    has_value = False
    for cell, name in zip(row, names, strict=False):
        if column := request.saved_column(name):
            try:
                column.parse(cell)
            except CellError:
                return False
            has_value = has_value or not says_no_value(str(cell))
    return has_value
