"""What every kind of column does."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..cells import parse_level
from ..frames import parse_distinct


@dataclass(frozen=True)
class Column:
    """An input column. `missing` holds the user's own markers for a missing cell."""

    kind: ClassVar[str]
    name: str
    missing: tuple[str, ...] = ()

    @property
    def example(self) -> Any:
        """A made-up JSON value that the column accepts."""
        raise NotImplementedError

    @property
    def feature_names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def level_count(self) -> int:
        return 0

    def parse(self, value: Any) -> Any:
        """What the cell means, whatever was fitted. Raises CellError."""
        level = parse_level(value)
        return None if level in self.missing else level

    def encode(self, value: Any) -> tuple[float, ...]:
        raise NotImplementedError

    def encode_all(self, series: Any) -> np.ndarray:
        """Features, (rows, features), equal to those of `encode`."""
        codes, features = parse_distinct(series, self.name, self.encode)
        return np.array(features)[codes]

    def _is_marked(self, value: Any) -> bool:
        return bool(self.missing) and parse_level(value) in self.missing
