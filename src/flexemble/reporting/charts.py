"""Chart geometry for the report's inline SVG. Importing a plotting library would cost a second."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from .text import figure

WIDTH, HEIGHT = 460, 260
LEFT, RIGHT, TOP, BOTTOM = 66, WIDTH - 16, 12, HEIGHT - 44


@dataclass(frozen=True)
class Series:
    shape: Literal["line", "guide", "band", "dots", "bars"]
    points: Iterable[tuple[float, float]]
    name: str = ""  # Named series appear in the legend.
    colour: int = 0


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool
    pixels: tuple[int, int]

    @classmethod
    def around(cls, values: list[float], log: bool, pixels: tuple[int, int]) -> "Axis":
        values = [math.log10(value) for value in values] if log else values
        low, high = min(values, default=0), max(values, default=1)
        is_flat = high - low <= 1e-9 * abs(high)
        margin = (abs(high) or 1) / 10 if is_flat else (high - low) / 16
        return cls(low - margin, high + margin, log, pixels)

    def place(self, value: float) -> float:
        share = ((math.log10(value) if self.log else value) - self.low) / (self.high - self.low)
        return round(self.pixels[0] + share * (self.pixels[1] - self.pixels[0]), 1)

    def ticks(self, whole: bool = False) -> list[float]:
        """A handful of round values."""
        low, high = self.low, self.high
        if self.log and high - low > 0.8:
            factors = (1,) if high - low > 3 else (1, 3) if high - low > 1.7 else (1, 2, 5)
            powers = range(math.floor(low), math.ceil(high))
            values = [factor * 10.0**power for power in powers for factor in factors]
            return [value for value in values if low <= math.log10(value) <= high]
        low, high = (10**low, 10**high) if self.log else (low, high)
        unit = 10.0 ** math.floor(math.log10((high - low) / 6))
        step = next(f * unit for f in (1, 2, 5, 10, 20) if (high - low) / (f * unit) <= 6)
        step = max(step, 1) if whole else step
        return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


@dataclass
class Chart:
    title: str
    x_title: str
    y_title: str
    series: list[Series]
    log_x: bool = False
    whole_x: bool = False
    x_text: Callable[[float], str] = figure
    drawn: list[tuple[Series, list[tuple[float, float]]]] = field(init=False)

    def __post_init__(self) -> None:
        usable = [
            [point for point in series.points if self._fits(*point)] for series in self.series
        ]
        xs, ys = ([point[side] for points in usable for point in points] for side in (0, 1))
        if any(series.shape == "bars" for series in self.series):
            ys.append(0)
        self.x = Axis.around(xs, self.log_x, (LEFT, RIGHT))
        self.y = Axis.around(ys, False, (BOTTOM, TOP))
        self.drawn = [
            (series, [(self.x.place(x), self.y.place(y)) for x, y in points])
            for series, points in zip(self.series, usable, strict=True)
        ]

    def _fits(self, x: float, y: float) -> bool:
        return math.isfinite(x) and math.isfinite(y) and (x > 0 or not self.log_x)
