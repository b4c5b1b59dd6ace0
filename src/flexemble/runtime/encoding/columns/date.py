"""Columns of dates, or of times of day."""

from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from ..dates import CLOCK, USUAL_LATEST_YEAR, calendar, parse_moment
from ..frames import parse_distinct
from ..zones import DAYS_ONLY, NO_ZONE, OFFSETS_ONLY, UNRECORDED, UNSHIFTED
from .base import Column


@dataclass(frozen=True)
class Date(Column):
    """`parts` are the calendar features in use; "days" counts from `origin`, in seconds.

    `zone` says what training knew of time zones: see `zones.py`. A year of two digits is one of
    the hundred that end with `latest_year`.
    """

    kind = "date"
    order: str = ""
    origin: float = 0.0
    parts: tuple[str, ...] = ("days",)
    zone: str = UNRECORDED
    latest_year: int = USUAL_LATEST_YEAR

    @property
    def example(self) -> str:
        midnight = str(np.datetime64(int(self.origin), "s"))
        if self.zone == OFFSETS_ONLY:
            return "12:00:00Z" if self.order == CLOCK else f"{midnight}Z"
        return "12:00:00" if self.order == CLOCK else midnight[:10]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name} ({part})" for part in self.parts)

    def parse(self, value: Any) -> float:
        if self.missing and self._is_marked(value):
            return nan
        return parse_moment(value, self.order, self.zone, self.latest_year)

    def encode(self, value: Any) -> tuple[float, ...]:
        return tuple(map(calendar(self.parse(value), self.origin).__getitem__, self.parts))

    def seconds(self, series: Any) -> np.ndarray:
        if series.dtype.kind == "M" and self._takes_as_utc(series):
            moments = series.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
            return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        if series.dtype.kind == "m" and self.order == CLOCK:
            return series.to_numpy("m8[us]") / np.timedelta64(1, "s")
        codes, seconds = parse_distinct(series, self.name, self.parse)
        return np.array(seconds)[codes]

    def _takes_as_utc(self, series: Any) -> bool:
        """Whether a column of timestamps holds the right seconds already."""
        if self.missing or self.order == CLOCK:
            return False
        dtype = getattr(series.dtype, "pyarrow_dtype", series.dtype)
        if getattr(dtype, "tz", None) is None:
            return self.zone in UNSHIFTED
        return self.zone not in (NO_ZONE, DAYS_ONLY)

    def encode_all(self, series: Any) -> np.ndarray:
        seconds, codes = np.unique(self.seconds(series), return_inverse=True)
        with np.errstate(invalid="ignore"):
            features = calendar(seconds, self.origin)
        return np.column_stack([features[part] for part in self.parts])[codes]
