"""Columns of dates, or of times of day."""

from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from ..dates import CLOCK, calendar, parse_moment
from ..frames import parse_distinct
from .base import Column


@dataclass(frozen=True)
class Date(Column):
    """`parts` are the calendar features in use; "days" counts from `origin`, in seconds."""

    kind = "date"
    order: str = ""
    origin: float = 0.0
    parts: tuple[str, ...] = ("days",)

    @property
    def example(self) -> str:
        return "12:00:00" if self.order == CLOCK else str(np.datetime64(int(self.origin), "s"))[:10]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name} ({part})" for part in self.parts)

    def parse(self, value: Any) -> float:
        return nan if self._is_marked(value) else parse_moment(value, self.order)

    def encode(self, value: Any) -> tuple[float, ...]:
        return tuple(map(calendar(self.parse(value), self.origin).__getitem__, self.parts))

    def seconds(self, series: Any) -> np.ndarray:
        if series.dtype.kind == "M" and not self.missing and self.order != CLOCK:
            moments = series.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
            return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        if series.dtype.kind == "m" and self.order == CLOCK:
            return series.to_numpy("m8[us]") / np.timedelta64(1, "s")
        codes, seconds = parse_distinct(series, self.name, self.parse)
        return np.array(seconds)[codes]

    def encode_all(self, series: Any) -> np.ndarray:
        seconds, codes = np.unique(self.seconds(series), return_inverse=True)
        with np.errstate(invalid="ignore"):
            features = calendar(seconds, self.origin)
        return np.column_stack([features[part] for part in self.parts])[codes]
