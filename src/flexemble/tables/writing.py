"""Results, written a batch at a time as CSV or Parquet."""

import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.io.common import get_handle
from pyarrow import parquet

from ..errors import UserError
from .escaping import CsvText
from .sources import PARQUET_SUFFIXES


def write_batches(
    path: str | os.PathLike[str] | None,
    frames: Iterable[pd.DataFrame],
    escape_formulas: bool = True,
) -> None:
    """Write Parquet or CSV by suffix, or CSV to standard output. A file appears only whole.

    With `escape_formulas`, CSV text that a spreadsheet could run gets a leading apostrophe, and a
    count of such cells is printed to standard error.
    """
    text = CsvText(escape_formulas)
    if path is None:
        _write_csv(sys.stdout, frames, ",", text)
    else:
        _replace_file(Path(path).expanduser(), frames, text)
    if text.escaped:
        print(
            f"Put an apostrophe before {text.escaped:,} cell(s) that a spreadsheet could run as "
            "formulas; --no-escape-formulas writes them as they are.",
            file=sys.stderr,
        )


def _replace_file(path: Path, frames: Iterable[pd.DataFrame], text: CsvText) -> None:
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"Cannot write {path}: it is not a regular file.")
        path = path.resolve()
        with TemporaryDirectory(prefix=".flexemble-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            _write_file(draft, frames, text)
            draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def _write_file(path: Path, frames: Iterable[pd.DataFrame], text: CsvText) -> None:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if path.suffix.lower() in PARQUET_SUFFIXES:
        _write_parquet(path, frames)
    elif path.suffix.lower() in (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zst"):
        raise UserError(f"Cannot write {path.suffix} files. End the name in .csv or .parquet.")
    else:
        with get_handle(path, "w", encoding="utf-8", compression="infer") as file:
            _write_csv(file.handle, frames, "\t" if ".tsv" in suffixes else ",", text)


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
    except pa.ArrowException, OverflowError:
        return pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return cells.cast(pa.string()) if pa.types.is_null(cells.type) else cells


def _write_csv(stream: Any, frames: Iterable[pd.DataFrame], separator: str, text: CsvText) -> None:
    for number, frame in enumerate(frames):
        safe = pd.DataFrame({n: text.of_column(s) for n, (_, s) in enumerate(frame.items())})
        header = number == 0 and list(text.of_column(pd.Series(frame.columns.map(str))))
        safe.to_csv(stream, sep=separator, header=header, index=False, lineterminator="\n")
