"""What a reader of any format is told, and what it tells back."""

import sys
from dataclasses import dataclass, field

from ..options.table import ReadOptions


@dataclass
class Request:
    """`expected` names help to find the header. `whole` is false where rows are streamed."""

    options: ReadOptions
    expected: tuple[str, ...] = ()
    whole: bool = True
    notes: list[str] = field(default_factory=list)
    separator: str | None = None  # Set by the reader of delimited text.
    typed: bool = True  # Whether the source has nulls of its own. Text and workbooks do not.


def print_notes(notes: list[str]) -> None:
    """Print to standard error, and empty the list, so that each is told once."""
    while notes:
        print(notes.pop(0), file=sys.stderr)
