"""The one place where rows become features."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...errors import UserError
from .cells import CellError
from .columns import Column
from .frames import as_pandas, bad_cell, is_frame, locate, row_number
from .schema import Schema
from .terms import TermSlots

# Up to here, cell by cell is quicker than pandas' cost per column.
FEW_ROWS = 200
# Bounds the Python objects alive at once, and keeps the strided writes near the cache.
CHUNK_ROWS = 65_536

# Of Python's values. One call on many more would keep a server's other threads waiting.
CELL_CHUNK_ROWS = 4096

Columns = Sequence[Sequence[Any]]


@dataclass(frozen=True, slots=True)
class Grid:
    """Rows as lists of cells, which cost much less to make than records."""

    names: list[str]
    rows: Sequence[Sequence[Any]]

    def __len__(self) -> int:
        return len(self.rows)


class Encoder:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        by_name = {column.name: column for column in schema.columns}
        self._columns: list[Column | TermSlots] = [
            *schema.columns,
            *(TermSlots(by_name[each.column], each) for each in schema.vocabularies),
        ]
        self._names = tuple(column.name for column in self._columns)
        self._encoders = [column.encode for column in self._columns]
        self._width = len(schema.input_columns)

    def encode(self, rows: Any) -> np.ndarray:
        """Float32 inputs, (rows, inputs), from records or a pandas, Polars or Arrow frame.

        Missing cells and infinite numbers are NaN. Other columns are ignored.
        """
        if isinstance(rows, list | tuple):
            if len(rows) <= FEW_ROWS:
                return self._encode_cells(
                    map(self._cells, rows, range(len(rows)), strict=True), int
                )
            return self._in_chunks(rows, self._columns_of_records)
        if isinstance(rows, Grid):
            return self._in_chunks(rows.rows, partial(_columns_at, self._find(rows.names)))
        if not is_frame(rows) or len(rows.shape) != 2:
            raise UserError(
                f"Expected a data frame or a list of records, not {type(rows).__name__}."
            )
        if 0 < len(rows) <= FEW_ROWS and not hasattr(rows, "iloc"):
            table = rows.to_arrow() if hasattr(rows, "to_arrow") else rows
            columns = [table[position].to_pylist() for position in self._find(table.column_names)]
            return self._encode_cells(zip(*columns, strict=True), int)
        frame = as_pandas(rows)
        positions = self._find(frame.columns.to_numpy().tolist())
        if len(frame) <= FEW_ROWS:
            grid = frame.to_numpy(object)[:, positions].tolist()
            return self._encode_cells(grid, lambda row: row_number(frame, row))
        features = np.empty((len(frame), self._width), np.float32)
        columns = [frame.iloc[:, position] for position in positions]
        for start in range(0, len(frame), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            blocks = [
                column.encode_all(series.iloc[chunk]).T
                for column, series in zip(self._columns, columns, strict=True)
            ]
            features[chunk] = np.concatenate(blocks, dtype=np.float32).T
        return features

    def _find(self, names: list[Any]) -> list[int]:
        return _positions(self._names, tuple(map(str, names)), of_model=True)

    def _in_chunks(
        self, rows: Sequence[Any], as_columns: Callable[[Any, int], Columns]
    ) -> np.ndarray:
        features = np.empty((len(rows), self._width), np.float32)
        for start in range(0, len(rows), CELL_CHUNK_ROWS):
            chunk = slice(start, start + CELL_CHUNK_ROWS)
            features[chunk] = self._encode_columns(as_columns(rows[chunk], start), start)
        return features

    def _columns_of_records(self, records: Sequence[Any], first_row: int) -> Columns:
        rows = [self._cells(record, row) for row, record in enumerate(records, first_row)]
        return list(zip(*rows, strict=True))

    def _encode_columns(self, columns: Columns, first_row: int) -> np.ndarray:
        if len(columns[0]) > FEW_ROWS:
            with suppress(CellError):  # Cell by cell then finds the first bad one.
                pairs = zip(self._columns, columns, strict=True)
                return np.hstack([column.encode_cells(cells) for column, cells in pairs])
        return self._encode_cells(zip(*columns, strict=True), first_row.__add__)

    def _cells(self, record: Any, row: int) -> list[Any]:
        if type(record) is not dict and not isinstance(record, Mapping):
            raise UserError(f"Row {row + 1} must be a record of column names and values.")
        try:
            return [record[name] for name in self._names]
        except KeyError:
            values = list(record.values())
            positions = locate(self._names, record, f"Row {row + 1}", of_model=True)
            return [values[position] for position in positions]

    def _encode_cells(
        self, rows: Iterable[Sequence[Any]], number: Callable[[int], int]
    ) -> np.ndarray:
        """`number` gives a row's place in its table, for messages."""
        features: list[float] = []
        try:
            for cells in rows:
                for encode, cell in zip(self._encoders, cells, strict=False):
                    features += encode(cell)
        except CellError as error:
            row, feature = divmod(len(features), self._width)
            name = self.schema.input_columns[feature]
            raise bad_cell(number(row), name, cell, error) from None
        return np.array(features, np.float32).reshape(-1, self._width)


def _columns_at(positions: list[int], rows: Sequence[Sequence[Any]], first_row: int) -> Columns:
    return [[row[position] for row in rows] for position in positions]


_positions = lru_cache(maxsize=8)(locate)
