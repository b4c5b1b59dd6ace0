"""How a table spells its numbers, and a quick cast for the columns that spell them plainly."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import UserError
from ..runtime.encoding.cells import (
    EXACT_INTEGERS,
    MISSING,
    NO_VALUE,
    number_readings,
    says_no_value,
)

OTHER_MARK = {".": ",", ",": "."}
_NO_VALUES = sorted(MISSING | {spell(m) for m in NO_VALUE for spell in (str, str.upper, str.title)})


def decimal_evidence(values: Iterable[Any]) -> set[str]:
    """The decimal marks that some value can only be read with; "?" if one has two readings."""
    marks: set[str] = set()
    for value in values:
        if isinstance(value, str) and ("." in value or "," in value):
            readings = number_readings(value)
            if len(readings) == 1:
                marks.update(readings)
            elif len(set(readings.values())) == 2:
                marks.add("?")
    return marks


def table_evidence(frame: pd.DataFrame) -> set[str]:
    """The evidence of the columns that hold mostly numbers, from rows spread through the table."""
    marks = set()
    texts_only = frame.loc[:, [dtype.kind in "OU" for dtype in frame.dtypes]]
    width = texts_only.shape[1]
    wanted = max(20, min(500, 5000 // max(width, 1)))
    sample = texts_only.iloc[:: max(1, len(frame) // wanted), :: max(1, width // 250)]
    for _, series in sample.items():
        marked = {v for v in series.astype(object) if isinstance(v, str) and ("." in v or "," in v)}
        if marked and _holds_numbers(series):
            marks |= decimal_evidence(marked)
    return marks


def file_decimal(frame: pd.DataFrame, separator: str | None) -> str | None:
    """The decimal mark that the numbers show, if any.

    Files split by semicolons mostly come from where 1.955 is a whole number. So in those, every
    row is searched, and a number with two readings is refused unless another settles it.
    """
    decimal = only_mark(table_evidence(frame))
    if decimal or separator != ";":
        return decimal
    evidence, doubts = set(), []
    for name, series in frame.items():
        if not _holds_numbers(series.iloc[:: max(1, len(series) // 200)]):
            continue
        marked = series[series.str.contains("[.,]")].unique()[:5000].tolist()
        marks = decimal_evidence(marked)
        evidence |= marks
        if marks == {"?"}:
            doubts.append((name, next(text for text in marked if decimal_evidence([text]))))
    if doubts and not only_mark(evidence):
        name, text = doubts[0]
        raise UserError(
            f"{text!r} in column {name!r} has two readings, and the other numbers do not show "
            "which. Give --decimal . or --decimal ,"
        )
    return only_mark(evidence)


def _holds_numbers(series: pd.Series) -> bool:
    texts = {v for v in series.astype(object) if isinstance(v, str) and not says_no_value(v)}
    return not texts or sum(bool(number_readings(text)) for text in texts) > 0.8 * len(texts)


def only_mark(evidence: set[str]) -> str | None:
    marks = evidence - {"?"}
    return marks.pop() if len(marks) == 1 else None


def cast_numbers(series: pd.Series, decimal: str) -> pd.Series:
    """The column as numbers if each cell is a plain one or missing, else the column as it is.

    This is only a short cut: what it takes, `parse_number` reads to the same values.
    """
    if series.dtype.kind not in "OU" or isinstance(series.dtype, pd.CategoricalDtype):
        return series
    try:
        if series.dtype == object and pd.api.types.infer_dtype(series) not in _CASTABLE:
            return series
        cells = pa.array(series, from_pandas=True)
        if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
            if len(cells) > 1000:  # Most columns of words fail here, at little cost.
                _cast_text(cells[:100], decimal)
            cells = _cast_text(cells, decimal)
    except ValueError, OverflowError, pa.ArrowException:
        return series
    if cells.type not in (pa.int64(), pa.float64()) or cells.null_count == len(cells):
        return series
    holed = cells.type == pa.int64() and cells.null_count
    values = cells.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get if holed else None)
    return values.set_axis(series.index)


_CASTABLE = ("string", "integer", "floating", "mixed-integer-float")


def _cast_text(cells: Any, decimal: str) -> Any:
    cells = pc.ascii_trim_whitespace(cells)
    missing = pc.is_in(cells, pa.array(_NO_VALUES, cells.type))
    if _any(missing):
        cells = pc.if_else(missing, None, cells)
    # "00" up to "1" is a zero before another digit, as in a code, or before hexadecimal's x.
    if _any(pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "1"))):
        raise ValueError("leading zeros")
    if decimal == ",":
        if _any(pc.match_substring(cells, ".")):
            raise ValueError("thousands marks")
        cells = pc.replace_substring(cells, ",", ".")
    try:
        pc.cast(cells[:100], pa.int64())
        return pc.cast(cells, pa.int64())
    except pa.ArrowInvalid:
        numbers = pc.cast(cells, pa.float64())
    sizes = pc.abs(numbers)
    if _any(pc.and_(pc.greater_equal(sizes, float(EXACT_INTEGERS)), pc.less(sizes, np.inf))):
        raise ValueError("integers that a float would round")
    return numbers


def _any(flags: Any) -> bool:
    return bool(pc.any(flags).as_py())
