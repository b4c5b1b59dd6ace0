"""The largest input that is read. docs/tables.md states the same figures."""

from ..errors import UserError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 1_000_000_000
MAX_CLASSES = 100
MAX_BYTES = 8 * 2**30
MAX_LINE = 16 * 2**20
# A workbook is held as one Python object a cell, and a stray cell far away widens all of it.
MAX_SHEET_CELLS = 50_000_000
# Real tables shrink by about 10 times, so a file that swells this much need not be read to its end.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 128 * 2**20
MIN_ROWS = 5
# Records are held as a full table too, in which each key that a record lacks takes up a cell.
SPARSE_ALLOWANCE = 50_000_000
MAX_CELLS_PER_VALUE = 20


def check_shape(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise UserError(f"The table is past the limit of {limit:,} {unit}. Use a part of it.")


def check_sparse(rows: int, columns: int, values: int) -> None:
    """`values` counts those that the records have."""
    if rows * columns > max(SPARSE_ALLOWANCE, MAX_CELLS_PER_VALUE * values):
        raise UserError(
            f"The first {rows:,} records have {columns:,} different keys but only {values:,} "
            f"values, which is past the limit of {MAX_CELLS_PER_VALUE} cells for each value. "
            "Remove the rare keys, or make the key a column of its own."
        )


def check_size(unpacked: int, packed: int, whole: bool) -> None:
    """`whole` says that the table is to be held in memory, not streamed."""
    if unpacked > max(EXPANSION_ALLOWANCE, MAX_EXPANSION * packed):
        raise UserError(
            f"The file unpacks past the limit of {MAX_EXPANSION} times its size. "
            "If it really is a table, unpack it or save it as CSV first."
        )
    if whole and unpacked > MAX_BYTES:
        raise UserError(f"The table is past the limit of {MAX_BYTES >> 30} GiB. Use a part of it.")
