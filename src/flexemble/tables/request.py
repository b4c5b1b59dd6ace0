"""What a reader of any format is told, and what it tells back."""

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
