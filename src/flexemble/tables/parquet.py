"""Parquet files, whole or in batches that fit a fixed amount of memory."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ..runtime.encoding.frames import as_pandas
from . import limits
from .request import BATCH_CELLS, Request

# Without a buffer, Arrow reads a column's whole row group at once.
_BUFFER_BYTES = 2**16
# Even with one, it holds a page and a dictionary for each column, of up to 1 MiB each.
_COLUMNS_AT_ONCE = 100
_SMALL_ROW_GROUP_BYTES = 2**27


def read_parquet(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    with parquet.ParquetFile(path, pre_buffer=request.whole, buffer_size=_BUFFER_BYTES) as file:
        about = file.metadata
        limits.check_shape(about.num_rows if request.whole else 0, about.num_columns)
        sizes = [about.row_group(n).total_byte_size for n in range(about.num_row_groups)]
        limits.check_size(sum(sizes), path.stat().st_size, request.whole)
        if request.whole or about.num_rows == 0:
            yield _as_frame(file.read())
            return
        ranges = _named_ranges(file)
        names = request.needed([*file.schema_arrow.names, *ranges])
        stored = [name for name in names if name not in ranges]
        rows = request.batch_rows(BATCH_CELLS)
        if len(stored) > _COLUMNS_AT_ONCE and max(sizes) > _SMALL_ROW_GROUP_BYTES:
            batches = _through_disk(file, stored, rows)
        else:
            batches = file.iter_batches(rows, columns=stored)
        start = 0
        for batch in batches:
            frame = _as_frame(batch)
            for name, values in ranges.items():
                frame[name] = values[start : start + len(batch)]
            start += len(batch)
            yield frame


def _named_ranges(file: parquet.ParquetFile) -> dict[str, range]:
    """pandas stores an index of evenly spaced integers as a description, and not as a column."""
    schema, ranges = file.schema_arrow, {}
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] and index["name"] not in schema.names:
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == file.metadata.num_rows:
                ranges[index["name"]] = values
    return ranges


def _through_disk(
    file: parquet.ParquetFile, names: list[str], rows: int
) -> Iterator[pa.RecordBatch]:
    """Unpack a row group into temporary files, a few columns each, then read those side by side."""
    schema = file.schema_arrow
    for row_group in range(file.num_row_groups):
        with ExitStack() as stack:
            readers = []
            for start in range(0, len(names), _COLUMNS_AT_ONCE):
                part = names[start : start + _COLUMNS_AT_ONCE]
                scratch = stack.enter_context(TemporaryFile())
                with pa.ipc.new_stream(scratch, pa.schema(map(schema.field, part))) as writer:
                    for batch in file.iter_batches(rows, [row_group], part):
                        writer.write_batch(batch)
                scratch.seek(0)
                readers.append(pa.ipc.open_stream(scratch))
            for batches in zip(*readers, strict=True):
                columns = [column for batch in batches for column in batch.columns]
                yield pa.record_batch(columns, names, metadata=schema.metadata)


def _as_frame(batch: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    frame = as_pandas(batch)
    # pandas writes an index as columns, and one with a name is data.
    named = [name for name in frame.index.names if name and name not in frame.columns]
    return frame.reset_index(named) if named else frame
