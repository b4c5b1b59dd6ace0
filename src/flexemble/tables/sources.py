"""Any file or frame as a stream of pandas frames whose cells are as they were written."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from ..errors import UserError
from ..runtime.encoding.frames import as_pandas, is_frame, tidy_name
from . import limits
from .delimited import read_delimited
from .json_records import frames_of_records, read_json
from .margins import without_margins
from .parquet import read_parquet
from .request import BATCH_CELLS, Request
from .streams import unpacked_name
from .times import dated_index
from .workbooks import read_workbook

PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(pa.ArrowException, CalamineError, ParseError, RecursionError),
)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_frames(source: Any, request: Request) -> Iterator[pd.DataFrame]:
    """At least one frame, with tidy column names and rows numbered through from 0.

    Streamed frames have only the expected columns, and a bounded number of cells.
    """
    start = 0
    for frame in _from_file(source, request) if is_path(source) else _from_memory(source):
        if request.whole and not start:
            request.index_dates = dated_index(frame.index)
        frame = frame.set_axis(list(map(tidy_name, frame.columns)), axis=1)
        frame.index = pd.RangeIndex(start, start + len(frame))
        start += len(frame)
        limits.check_shape(start if request.whole else 0, frame.shape[1])
        if request.whole:
            yield frame
            continue
        frame = frame.loc[:, frame.columns.isin(request.needed(frame.columns.tolist()))]
        rows = request.batch_rows(BATCH_CELLS)
        for first in range(0, max(len(frame), 1), rows):
            yield frame.iloc[first : first + rows]


def _from_memory(source: Any) -> Iterable[pd.DataFrame]:
    if isinstance(source, list) and all(isinstance(record, Mapping) for record in source):
        return frames_of_records(source)
    if not is_frame(source) or len(source.shape) != 2:
        raise UserError(f"Expected a file's path or a data frame, not {type(source).__name__}.")
    limits.check_shape(*source.shape)
    return [as_pandas(source)]


def _from_file(source: str | os.PathLike[str], request: Request) -> Iterator[pd.DataFrame]:
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            cause = "is not a regular file" if path.exists() else "does not exist"
            raise UserError(f"{source} {cause}. Give the path of a table on this machine.")
        if suffix in PARQUET_SUFFIXES:
            yield from read_parquet(path, request)
        elif unpacked_name(path).suffix.lower() in _JSON_SUFFIXES:
            yield from read_json(path, request)
        elif suffix in _WORKBOOK_SUFFIXES:
            request.typed = False
            yield from read_workbook(path, request)
        else:
            request.typed = False
            yield from without_margins(read_delimited(path, request), request)
    except UnicodeError as error:
        raise UserError(f"Cannot decode {source}: {error}. Give the right --encoding.") from error
    except _DAMAGE as error:
        raise UserError(f"Cannot read {source}: {error}") from error
