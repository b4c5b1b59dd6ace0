"""A table that is ready to fit."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..options import TableOptions
from ..runtime.encoding import Schema, Target
from .times import TimeColumn


@dataclass(eq=False, repr=False)
class TrainingTable:
    """Every array has an entry for each kept row, in the order of the source."""

    schema: Schema
    target: Target
    features: np.ndarray  # float32, (rows, features)
    y: np.ndarray  # float64 in the target's units, or int64 class indices
    weights: np.ndarray | None = None  # float64, all above zero
    terms: np.ndarray | None = None  # float32, (rows, slots), if the schema has vocabularies
    groups: np.ndarray | None = None  # int64 codes from 0
    time: TimeColumn | None = None  # Where the table is validated on later rows.
    # In the units of the time.
    time_gap: float = 0.0
    horizon: float = 0.0
    dates: tuple[TimeColumn, ...] = ()  # Every column that could be the time.
    undecided_time: TimeColumn | None = None  # The rows do not follow it, but may depend on it.
    # Of the cells in use and the target. A row hashes the same in any file, whatever was fitted.
    row_hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    group_hashes: np.ndarray | None = None
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)  # As read: any schema can encode it.
    fingerprint: str = ""
    source: str | None = None
    notes: list[str] = field(default_factory=list)
    options: TableOptions | None = None

    @property
    def times(self) -> np.ndarray | None:
        return None if self.time is None else self.time.values

    @property
    def encoded_bytes(self) -> int:
        return self.features.nbytes + (0 if self.terms is None else self.terms.nbytes)

    def inputs(self, positions: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What a model's `outputs` takes, for these rows."""
        if self.terms is None:
            return self.features[positions]
        return np.hstack([self.features[positions], self.terms[positions]])

    def __repr__(self) -> str:
        return f"<TrainingTable of {self.target.name!r}, {self.features.shape}>"
