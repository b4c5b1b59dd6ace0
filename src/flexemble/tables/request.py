"""What a reader of any format is told, and what it tells back."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ..options.table import ReadOptions, TableOptions
from ..runtime.encoding import Column, Schema
from ..runtime.encoding.frames import locate, loose_name

BATCH_ROWS = 65_536
# 64 MiB of numbers. Each column of a batch has a fixed cost, so fewer would slow wide tables.
BATCH_CELLS = 2**23


@dataclass
class Request:
    """`expected` names help to find the header. `whole` is false where rows are streamed."""

    options: ReadOptions
    expected: tuple[str, ...] = ()
    whole: bool = True
    notes: list[str] = field(default_factory=list)
    separator: str | None = None  # Set by the reader of delimited text.
    typed: bool = True  # Whether the source has nulls of its own. Text and workbooks do not.
    index_dates: pd.Series | None = None  # Where a frame or a Parquet file has a dated index.
    schema: Schema | None = None  # The saved one, where the rows are to be predicted.
    optional: tuple[str, ...] = ()  # Columns to read too, if they are there.

    @property
    def dropped(self) -> list[str]:
        return self.options.drop if isinstance(self.options, TableOptions) else []

    def needed(self, names: Sequence[str]) -> list[str]:
        """Those of a file's columns that are to be read. Raises UserError if one is absent."""
        if not self.whole:
            locate(self.expected, names, of_model=True)
        return [name for name in names if self.needs(name)]

    def needs(self, name: str) -> bool:
        key = loose_name(name)
        return self.whole or key in self.expected_keys or key in map(loose_name, self.optional)

    def batch_rows(self, cells: int) -> int:
        """How many rows of the expected columns, or of their features, make up so many cells."""
        features = len(self.schema.input_columns) if self.schema else 1
        return max(1, min(BATCH_ROWS, cells // max(features, len(self.expected))))

    @cached_property
    def expected_keys(self) -> frozenset[str]:
        return frozenset(map(loose_name, self.expected))

    def saved_column(self, name: str) -> Column | None:
        """The schema's column for one of the file's."""
        return self._saved_columns.get(loose_name(name))

    @cached_property
    def _saved_columns(self) -> dict[str, Column]:
        columns = self.schema.columns if self.schema else ()
        return {loose_name(column.name): column for column in columns}


def print_notes(notes: list[str]) -> None:
    """Print to standard error, and empty the list, so that each is told once."""
    while notes:
        print(notes.pop(0), file=sys.stderr)
