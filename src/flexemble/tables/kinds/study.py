"""A column under study, and the reading that comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...errors import UserError
from ...options.table import ReadOptions
from ...runtime.encoding import cells
from ...runtime.encoding.cells import CellError
from ...runtime.encoding.columns import Column
from ...runtime.encoding.frames import bad_cell, distinct, row_number

SCREENED = 200  # So many of a column's distinct values decide what it may hold.


class AmbiguousColumnError(UserError):
    """A column with two readings, which an option settles."""


@dataclass(frozen=True)
class Reading:
    """A column's parsed cells, and the rules that gave them, with nothing fitted yet."""

    column: Column
    values: pd.Series
    notes: list[str] = field(default_factory=list)


@dataclass
class Cells:
    """A column under study. `decimal` and `order` are as in the rest of its table, if known."""

    name: str
    series: pd.Series
    options: ReadOptions
    decimal: str | None = None
    order: str = ""

    @cached_property
    def markers(self) -> tuple[str, ...]:
        return tuple(filter(None, map(cells.parse_level, self.options.missing)))

    @cached_property
    def tally(self) -> tuple[np.ndarray, list[Any]]:
        return distinct(self.series)

    def sample(self, size: int) -> list[Any]:
        """Distinct values spread through the column, less those that stand for no value."""
        values = self.tally[1]
        spread = values[:: max(1, len(values) // size)]
        levels = map(Column(self.name, self.markers).parse, spread)
        return [v for v, x in zip(spread, levels, strict=True) if x and not cells.says_no_value(x)]

    def attempt(self, column: Column) -> tuple[list[float], dict[int, CellError]]:
        """Each distinct value as `column` parses it, and by position the errors of the others."""
        parsed, errors = [], {}
        for position, value in enumerate(self.tally[1]):
            try:
                parsed.append(column.parse(value))
            except CellError as error:
                parsed.append(np.nan)
                errors[position] = error.with_traceback(None)
        return parsed, errors

    def count(self, positions: Any) -> int:
        return int(np.bincount(self.tally[0], minlength=len(self.tally[1]))[list(positions)].sum())

    def complain(self, errors: Mapping[int, CellError], cure: str) -> str:
        position, error = next(iter(errors.items()))
        row = row_number(self.series, int(np.argmax(self.tally[0] == position)))
        return f"{bad_cell(row, self.name, self.tally[1][position], error)} {cure}"

    def spread(self, parsed: np.ndarray) -> pd.Series:
        return pd.Series(parsed[self.tally[0]], self.series.index, copy=False)
