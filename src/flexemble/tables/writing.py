"""Results, written a batch at a time as CSV or Parquet."""

import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.io.common import get_handle
from pyarrow import parquet

from ..errors import UserError
from ..runtime.encoding.cells import number_readings
from ..runtime.encoding.frames import distinct
from .sources import PARQUET_SUFFIXES

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_batches(path: str | os.PathLike[str] | None, frames: Iterable[pd.DataFrame]) -> None:
    """Write Parquet or CSV by suffix, or CSV to standard output. A file appears only whole."""
    if path is None:
        _write_csv(sys.stdout, frames, ",")
        return
    path = Path(path).expanduser()
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"Cannot write {path}: it is not a regular file.")
        path = path.resolve()
        with TemporaryDirectory(prefix=".flexemble-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            _write_file(draft, frames)
            draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def _write_file(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if path.suffix.lower() in PARQUET_SUFFIXES:
        _write_parquet(path, frames)
    elif path.suffix.lower() in (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zst"):
        raise UserError(f"Cannot write {path.suffix} files. End the name in .csv or .parquet.")
    else:
        with get_handle(path, "w", encoding="utf-8", compression="infer") as file:
            _write_csv(file.handle, frames, "\t" if ".tsv" in suffixes else ",")


def _write_parquet(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    with ExitStack() as stack:
        writer = None
        for frame in frames:
            table = pa.table([_arrow(s) for _, s in frame.items()], list(map(str, frame.columns)))
            writer = writer or stack.enter_context(parquet.ParquetWriter(path, table.schema))
            try:
                writer.write_table(table.cast(writer.schema))
            except pa.ArrowException as error:
                raise UserError(f"A column changes type ({error}). Write CSV instead.") from error
        if writer is None:
            parquet.write_table(pa.table({}), path)


def _arrow(series: pd.Series) -> Any:
    """A column of mixed types, or of nothing yet, is written as text."""
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return cells.cast(pa.string()) if pa.types.is_null(cells.type) else cells


def _write_csv(stream: Any, frames: Iterable[pd.DataFrame], separator: str) -> None:
    for number, frame in enumerate(frames):
        safe = pd.DataFrame({n: _defused_column(s) for n, (_, s) in enumerate(frame.items())})
        header = number == 0 and [_defused(str(name)) for name in frame.columns]
        safe.to_csv(stream, sep=separator, header=header, index=False, lineterminator="\n")


def _defused_column(series: pd.Series) -> Any:
    if series.dtype.kind not in "OU":
        return series.array
    codes, values = distinct(series)
    return np.fromiter(map(_defused, values), object, len(values))[codes]


def _defused(value: Any) -> Any:
    """An apostrophe makes a spreadsheet show text that it would otherwise run."""
    if not isinstance(value, str):
        return value
    # The csv module leaves a lone carriage return unquoted, and it would start a row.
    text = value.replace("\r\n", "\n").replace("\r", "\n")
    risky = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky and not number_readings(value) else text
