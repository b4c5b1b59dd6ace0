"""What every kind of column does."""

from collections.abc import Callable, Sequence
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

    def encode_cells(self, cells: Sequence[Any]) -> np.ndarray:
        """As `encode_all`, for a plain list, since a server has no pandas. Raises CellError."""
        return encode_distinct_texts(self.encode, cells)

    def _is_marked(self, value: Any) -> bool:
        return bool(self.missing) and parse_level(value) in self.missing


def encode_distinct_texts(encode: Callable[[Any], Any], cells: Sequence[Any]) -> np.ndarray:
    """Each text is encoded once. Other values are not looked up, which would take True for 1."""
    if set(map(type, cells)) <= {str, type(None)}:
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        features = np.array(list(map(encode, codes)))
        return features[np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))]
    return np.array(list(map(encode, cells)))
