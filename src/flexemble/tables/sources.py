"""Any file or frame as a stream of pandas frames whose cells are as they were written."""

import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError

from ..errors import UserError
from ..runtime.encoding.frames import as_pandas, is_frame, tidy_name
from . import limits
from .delimited import read_delimited, read_line
from .margins import without_margins
from .request import Request
from .streams import open_text, unpacked_name
from .workbooks import read_workbook

BATCH_ROWS = 65_536
PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(pa.ArrowException, CalamineError, RecursionError),
)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_frames(source: Any, request: Request) -> Iterator[pd.DataFrame]:
    """At least one frame, with tidy column names and rows numbered through from 0."""
    start = 0
    for frame in _from_file(source, request) if is_path(source) else [_from_memory(source)]:
        frame = frame.set_axis(list(map(tidy_name, frame.columns)), axis=1)
        frame.index = pd.RangeIndex(start, start + len(frame))
        start += len(frame)
        limits.check_shape(start if request.whole else 0, frame.shape[1])
        yield frame


def _from_memory(source: Any) -> pd.DataFrame:
    if isinstance(source, list) and all(isinstance(record, Mapping) for record in source):
        return pd.DataFrame(source, dtype=object)
    if not is_frame(source) or len(source.shape) != 2:
        raise UserError(f"Expected a file's path or a data frame, not {type(source).__name__}.")
    limits.check_shape(*source.shape)
    return as_pandas(source)


def _from_file(source: str | os.PathLike[str], request: Request) -> Iterator[pd.DataFrame]:
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            cause = "is not a regular file" if path.exists() else "does not exist"
            raise UserError(f"{source} {cause}. Give the path of a table on this machine.")
        if suffix in PARQUET_SUFFIXES:
            yield from _read_parquet(path, request)
        elif unpacked_name(path).suffix.lower() in _JSON_SUFFIXES:
            yield from _read_json(path, request)
        else:
            request.typed = False
            reader = read_workbook if suffix in _WORKBOOK_SUFFIXES else read_delimited
            yield from without_margins(reader(path, request), request)
    except UnicodeError as error:
        raise UserError(f"Cannot decode {source}: {error}. Give the right --encoding.") from error
    except _DAMAGE as error:
        raise UserError(f"Cannot read {source}: {error}") from error


def _read_parquet(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    with parquet.ParquetFile(path) as file:
        about = file.metadata
        limits.check_shape(about.num_rows if request.whole else 0, about.num_columns)
        size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        limits.check_size(size, path.stat().st_size, request.whole)
        whole = request.whole or about.num_rows == 0
        for batch in [file.read()] if whole else file.iter_batches(BATCH_ROWS):
            frame = as_pandas(batch)
            # pandas writes an index as columns, and one with a name is data.
            named = [name for name in frame.index.names if name and name not in frame.columns]
            yield frame.reset_index(named) if named else frame


def _read_json(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    """A key that a record lacks is a missing cell."""
    with open_text(path, request) as (stream, _):
        records = _records(stream)
        names: dict[str, None] = {}
        while batch := list(islice(records, BATCH_ROWS)):
            names |= {name: None for record in batch for name in record}
            limits.check_shape(len(batch), len(names))
            yield pd.DataFrame(batch, columns=list(names), dtype=object)
    if not names:
        raise UserError("The table is empty.")


def _records(stream: Any) -> Iterator[dict[str, Any]]:
    """From JSON Lines, or from one JSON array."""
    first = stream.read(1)
    while first.isspace():
        first = stream.read(1)
    is_array = first == "["
    lines = iter(lambda: read_line(stream), "")
    texts = chain([first + (stream.read() if is_array else read_line(stream))], lines)
    for number, text in enumerate(texts, 1):
        if not text.strip():
            continue
        try:
            value = json.loads(text)
        except ValueError as error:
            where = "The file" if is_array else f"Line {number}"
            raise UserError(f"{where} is not JSON ({error}). Write one record a line.") from error
        for record in value if is_array else [value]:
            if not isinstance(record, dict):
                raise UserError(f"Line {number} must hold JSON objects of names and values.")
            yield record
