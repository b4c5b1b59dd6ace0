"""From a request's bytes to records and wishes. The cells' meaning is the encoder's business."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from ..errors import UserError
from ..runtime.encoding.encoder import Grid
from ..runtime.encoding.frames import locate
from ..runtime.questions import PREDICTION_ONLY, PredictOptions
from .lanes import INLINE_BYTES
from .limits import (
    MAX_COLUMNS,
    MAX_CONTAINERS,
    MAX_DEPTH,
    MAX_ROWS,
    Refusal,
    check_rows,
    too_large,
)

JSON = b"application/json"
CSV = b"text/csv"
MLFLOW_FORMATS = ("dataframe_records", "dataframe_split", "inputs", "instances")

# Not orjson: it refuses the NaN that Python's clients write for a missing value, and it keeps the
# interpreter lock to the end. A hook written in Python lets other threads in between values.
_DECODER = json.JSONDecoder()
_YIELDING_DECODER = json.JSONDecoder(
    object_hook=lambda record: record,
    parse_float=lambda text: float(text),
    parse_int=lambda text: int(text),
)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


@dataclass(slots=True)
class Question:
    rows: list[Any] | Grid
    options: PredictOptions = PREDICTION_ONLY
    mlflow: bool = False  # Whether the reply takes the shape of the pyfunc's.


def media_type(header: bytes, accepted: Sequence[bytes]) -> bytes:
    """Forms and plain text are never accepted: any web page may post those to any address."""
    kind = header.partition(b";")[0].strip().lower()
    if kind not in accepted:
        wanted = " or ".join(f"`Content-Type: {each.decode()}`" for each in accepted)
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Send the header {wanted}.")
    return kind


def read_predict(body: bytes, kind: bytes, query: bytes, columns: Sequence[str]) -> Question:
    rows = _parse_json(body)
    if isinstance(rows, dict):
        rows = [rows]
    question = Question(_array(rows, "The body", "records"))
    if query:
        given = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
        question.options = PredictOptions.parse(given, is_text=True)
    return question


def read_invocation(body: bytes, kind: bytes, query: bytes, columns: Sequence[str]) -> Question:
    if kind == CSV:
        return Question(_parse_csv(body, columns), mlflow=True)
    document = _parse_json(body)
    formats = [key for key in MLFLOW_FORMATS if isinstance(document, dict) and key in document]
    if len(formats) != 1:
        raise UserError(
            f"The body must be an object with exactly one of {', '.join(MLFLOW_FORMATS)}. "
            "A bare array of records goes to /predict."
        )
    key, data = formats[0], document[formats[0]]
    rows: list[Any] | Grid
    if key == "dataframe_split":
        rows = _from_split(data, columns)
    elif key != "dataframe_records" and isinstance(data, dict):
        rows = _from_columns(data, columns)
    else:
        rows = _array(data, key, "records")
    params = document.get("params")
    if not isinstance(params, dict | None):
        raise UserError("params must be an object.")
    return Question(rows, PredictOptions.parse(params or {}), mlflow=True)


def _parse_json(body: bytes) -> Any:
    small = len(body) <= INLINE_BYTES
    if not small or body.count(b"[") + body.count(b"{") > MAX_DEPTH:
        _check_structure(body)
    try:
        return (_DECODER if small else _YIELDING_DECODER).decode(body.decode("utf-8-sig"))
    except ValueError as error:
        raise UserError(f"The body is not valid JSON in UTF-8: {error}.") from None


def _check_structure(body: bytes) -> None:
    """Refuse deep or countless containers before building any."""
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(body.translate(None, _NOT_STRUCTURE), np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    brackets = marks[~in_string & (marks != ord('"'))]
    if _STEPS[brackets[: 2 * MAX_CONTAINERS]].cumsum().max(initial=0) > MAX_DEPTH:
        raise UserError(f"The JSON is nested more than {MAX_DEPTH} deep. Send flat records.")
    if len(brackets) > 2 * MAX_CONTAINERS:
        raise too_large(f"{MAX_ROWS:,} rows and {MAX_CONTAINERS:,} arrays and objects")


def _parse_csv(body: bytes, columns: Sequence[str]) -> Grid:
    try:
        lines = csv.reader(io.StringIO(body.decode("utf-8-sig"), newline=""), strict=True)
        header = next(lines, [])
        # With one column, a blank line is a row whose value is missing.
        rows = (line or [""] for line in lines if line or len(header) == 1)
        return _grid(header, list(islice(rows, MAX_ROWS + 1)), columns)
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"The body is not valid CSV in UTF-8: {error}.") from None


def _from_split(data: Any, columns: Sequence[str]) -> Grid:
    names = data.get("columns") if isinstance(data, dict) else None
    if not isinstance(names, list) or not all(type(name) in (str, int) for name in names):
        raise UserError("dataframe_split must be an object with `columns`, the names, and `data`.")
    rows = _array(data.get("data"), "dataframe_split's data", "rows")
    return _grid([str(name) for name in names], rows, columns)


def _grid(names: list[str], rows: list[Any], columns: Sequence[str]) -> Grid:
    check_rows(len(rows))
    _positions(names, columns)  # For its errors, which speak of the request.
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise UserError(f"Row {number} must have {len(names)} values, one for each column.")
    return Grid(names, rows)


def _from_columns(data: dict[str, Any], columns: Sequence[str]) -> list[Any] | Grid:
    """Arrays by column name, or one record."""
    values = list(data.values())
    arrays = [values[position] for position in _positions(list(data), columns)]
    if not any(isinstance(array, list) for array in arrays):
        return [data]
    for column, array in zip(columns, arrays, strict=True):
        if len(_array(array, f"The column {column!r}", "values")) != len(arrays[0]):
            raise UserError(f"The columns {columns[0]!r} and {column!r} differ in length.")
    return Grid(list(columns), list(zip(*arrays, strict=True)))


def _positions(names: list[str], columns: Sequence[str]) -> Sequence[int]:
    if len(names) > MAX_COLUMNS:
        raise too_large(f"{MAX_COLUMNS:,} columns")
    if names == columns:
        return range(len(names))
    return locate(columns, names, "The request", of_model=True)


def _array(value: Any, what: str, items: str) -> list[Any]:
    if not isinstance(value, list):
        raise UserError(f"{what} must be an array of {items}.")
    check_rows(len(value))
    return value
