"""What a reader of any format is told, and what it tells back."""

import sys
from dataclasses import dataclass, field
from functools import cached_property

from ..options.table import ReadOptions
from ..runtime.encoding import Column, Schema
from ..runtime.encoding.frames import loose_name


@dataclass
class Request:
    """`expected` names help to find the header. `whole` is false where rows are streamed."""

    options: ReadOptions
    expected: tuple[str, ...] = ()
    whole: bool = True
    notes: list[str] = field(default_factory=list)
    separator: str | None = None  # Set by the reader of delimited text.
    typed: bool = True  # Whether the source has nulls of its own. Text and workbooks do not.
    schema: Schema | None = None  # The saved one, where the rows are to be predicted.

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
