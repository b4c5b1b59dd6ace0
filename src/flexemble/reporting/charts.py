"""Chart geometry for the report's inline SVG. Importing a plotting library would cost a second."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from .text import figure

# Two charts of this size fit side by side in MLflow's artifact view.
WIDTH, HEIGHT = 290, 210
RIGHT, TOP, BOTTOM = WIDTH - 10, 10, HEIGHT - 38
LETTER_WIDTH = 7  # Of a digit in the widest usual font.
TITLE_WIDTH = 22  # What the vertical axis's title takes.
LABEL_GAP = 8
MARKER_RADIUS = 8
Point = tuple[float, float]


@dataclass(frozen=True)
class Series:
    shape: Literal["line", "guide", "band", "dots", "bars", "marker"]
    points: Iterable[Point]
    name: str = ""  # Named series appear in the legend.
    colour: int = 0
    label: str = ""  # Written inside a marker.
    is_hollow: bool = False


class Tick(NamedTuple):
    pixel: float
    text: str


class Marker(NamedTuple):
    """A labelled disc. Where it had to make way for another, a line leads to its `point`."""

    series: Series
    point: Point
    centre: Point


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool
    pixels: tuple[int, int]

    @classmethod
    def around(cls, values: list[float], log: bool, pixels: tuple[int, int]) -> Axis:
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

    def labelled(self, text: Callable[[float, int], str], whole: bool = False) -> list[Tick]:
        """The ticks, with as many digits as tell them apart."""
        values = self.ticks(whole)
        for digits in range(5, 16):
            texts = [text(value, digits) for value in values]
            if len(set(texts)) == len(texts):
                break
        return list(map(Tick, map(self.place, values), texts, strict=True))


@dataclass
class Chart:
    title: str
    x_title: str
    y_title: str
    series: list[Series]
    log_x: bool = False
    whole_x: bool = False
    whole_y: bool = False
    y_range: tuple[float, ...] = ()  # Values that the vertical axis must reach too.
    x_text: Callable[[float, int], str] = figure  # Of a value and its significant digits.
    drawn: list[tuple[Series, list[Point]]] = field(init=False)

    def __post_init__(self) -> None:
        usable = [
            [point for point in series.points if self._fits(*point)] for series in self.series
        ]
        xs = [x for points in usable for x, _ in points]
        ys = [y for points in usable for _, y in points]
        ys += filter(math.isfinite, self.y_range)
        if any(series.shape == "bars" for series in self.series):
            ys.append(0)
        self.y = Axis.around(ys, False, (BOTTOM, TOP))
        self.y_ticks = self.y.labelled(figure, self.whole_y)
        longest = max((len(tick.text) for tick in self.y_ticks), default=0)
        self.left = TITLE_WIDTH + LETTER_WIDTH * longest
        self.x = Axis.around(xs, self.log_x, (self.left, RIGHT))
        self.x_ticks = _thinned(self.x.labelled(self.x_text, self.whole_x))
        self.drawn = [
            (series, [(self.x.place(x), self.y.place(y)) for x, y in points])
            for series, points in zip(self.series, usable, strict=True)
        ]

    @property
    def markers(self) -> list[Marker]:
        """Each as near its point as those before it allow."""
        placed: list[Marker] = []
        for series, points in self.drawn:
            if series.shape == "marker" and points:
                spots = _spots_around(points[0])
                centre = next(spot for spot in spots if self._is_free(spot, placed))
                placed.append(Marker(series, points[0], centre))
        return placed

    def _is_free(self, spot: Point, placed: list[Marker]) -> bool:
        x, y = spot
        is_inside = self.left + 4 <= x <= RIGHT and TOP <= y <= BOTTOM - 4
        return is_inside and all(
            math.dist(spot, marker.centre) > 2 * MARKER_RADIUS + 1 for marker in placed
        )

    def _fits(self, x: float, y: float) -> bool:
        return math.isfinite(x) and math.isfinite(y) and (x > 0 or not self.log_x)


def _thinned(ticks: list[Tick]) -> list[Tick]:
    """A horizontal axis's ticks, less those whose labels would touch or leave the chart."""

    def reach(tick: Tick) -> float:
        return LETTER_WIDTH * len(tick.text) / 2

    ticks = [tick for tick in ticks if reach(tick) <= tick.pixel <= WIDTH - reach(tick)]
    for step in range(1, len(ticks)):
        kept = ticks[::step]
        if all(b.pixel - a.pixel >= reach(a) + reach(b) + LABEL_GAP for a, b in pairwise(kept)):
            return kept
    return ticks[:1]


def _spots_around(point: Point) -> Iterator[Point]:
    """The point, and then ever wider rings. Sideways comes first, as it keeps the score."""
    x, y = point
    yield point
    for radius in range(6, WIDTH, 6):
        for degrees in (0, 180, 30, 150, -30, -150, 60, 120, -60, -120, 90, -90):
            angle = math.radians(degrees)
            yield round(x + radius * math.cos(angle), 1), round(y - radius * math.sin(angle), 1)
