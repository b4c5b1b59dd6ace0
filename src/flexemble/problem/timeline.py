"""What a table in time order is made of: its entities, and the columns that tell the time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..runtime.encoding.columns import Date, Number
from ..runtime.encoding.dates import DAY
from ..tables import TrainingTable
from ..tables.times import TimeColumn

YEAR = 365.25
SAMPLE_ROWS = 50_000
MOST_ENTITY_COLUMNS = 3
MOST_ENTITIES = 5000  # Each has a level and a season in the saved model.
LEAST_DISTINCT_SHARE = 0.9  # Of the rows, that an entity and a time must tell apart.
LEAST_FILLED_SHARE = 0.2  # Of the grid of entities and times. Events fill far less of theirs.
TIME_BINS = 20
LEAST_TIME_SHARE = 0.9  # Of a column's variance, that the time explains if it only tells the time.


@dataclass(frozen=True)
class Timeline:
    """Lengths are in the units of `Rows.times`: days since a 1 January, if the table is dated."""

    horizon: float
    step: float  # The usual gap between two times.
    is_dated: bool
    feature: int | None  # The feature that equals the time. An index or a dropped column is none.
    clocks: tuple[int, ...] = ()  # Features that only tell the time, such as the year.
    entities: tuple[int, ...] = ()  # Features that say which series a row belongs to.
    is_series: bool = False  # Whether each entity has one row a time, as opposed to events.
    # False where the date may only describe a row, as the day of hiring describes an employee. New
    # rows can then have old dates too, so a model must not give up the past for the future.
    looks_only_ahead: bool = True


def timeline_of(table: TrainingTable, time: TimeColumn) -> tuple[Timeline, np.ndarray]:
    """The timeline, and each row's time."""
    feature, origin, unit = _as_feature(table, time)
    times = (time.values - origin) / unit
    levels = table.schema.feature_levels
    # The latest rows, since a random sample would thin every series out.
    recent = np.argsort(times, kind="stable")[-SAMPLE_ROWS:]
    spread = np.linspace(0, len(times) - 1, min(len(times), SAMPLE_ROWS)).astype(int)
    clocks = _clocks(table.features[spread], levels, times[spread])
    if feature is not None and feature not in clocks:
        clocks.append(feature)
    entities = _entities(table.features[recent], levels, times[recent])
    timeline = Timeline(
        horizon=table.horizon / unit,
        step=time.step / unit,
        is_dated=time.is_dated,
        feature=feature,
        clocks=tuple(sorted(clocks)),
        entities=entities or (),
        is_series=entities is not None,
        looks_only_ahead=entities is not None or not time.is_presumed,
    )
    return timeline, times


def entity_codes(features: np.ndarray, entities: tuple[int, ...]) -> np.ndarray:
    """A number for each combination of these columns' values."""
    codes = np.zeros(len(features), np.int64)
    for column in entities:
        codes = _crossed(codes, features[:, column])
    return codes


def _crossed(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    own, distinct = pd.factorize(values, use_na_sentinel=False)
    return pd.factorize(codes * len(distinct) + own)[0]


def _as_feature(table: TrainingTable, time: TimeColumn) -> tuple[int | None, float, float]:
    """The time's position among the features, and the origin and unit that it has there."""
    for column in table.schema.columns:
        if column.name == time.name:
            position = table.schema.feature_columns.index(column.name)
            if isinstance(column, Date):
                return position, column.origin, DAY
            if isinstance(column, Number):
                return position, column.offset, column.scale
    return None, 0.0, DAY if time.is_dated else 1.0


def _clocks(features: np.ndarray, levels: tuple[int, ...], times: np.ndarray) -> list[int]:
    """The numbers that move steadily with time, and so will leave their training range."""
    numbers = np.flatnonzero(np.array(levels) == 0)
    ranks = pd.DataFrame(features[:, numbers]).rank()
    trend = ranks.corrwith(pd.Series(times).rank()) if len(numbers) else pd.Series()
    return numbers[(trend**2 > LEAST_TIME_SHARE).to_numpy(bool)].tolist()


def _entities(
    features: np.ndarray, levels: tuple[int, ...], times: np.ndarray
) -> tuple[int, ...] | None:
    """The fewest columns that, with the time, tell the rows apart. None for a table of events."""
    moments = pd.factorize(times)[0]
    candidates = [
        column
        for column in range(features.shape[1])
        if levels[column] or _could_be_key(features[:, column])
    ]
    chosen: tuple[int, ...] = ()
    cells = moments

    def grid_size(columns: tuple[int, ...]) -> int:
        return (entity_codes(features, columns).max() + 1) * (moments.max() + 1)

    def merit(column: int) -> float:
        """The rows told apart count for most, and then few empty places in the grid."""
        told_apart = _crossed(cells, features[:, column]).max() + 1
        return told_apart / grid_size((*chosen, column)) ** 0.25

    while cells.max() + 1 < LEAST_DISTINCT_SHARE * len(times):
        fitting = [
            column
            for column in candidates
            if column not in chosen
            and LEAST_FILLED_SHARE * grid_size((*chosen, column)) <= len(times)
        ]
        if not fitting or len(chosen) == MOST_ENTITY_COLUMNS:
            return None
        best = max(fitting, key=merit)
        chosen = (*chosen, best)
        cells = _crossed(cells, features[:, best])
    if grid_size(chosen) > MOST_ENTITIES * (moments.max() + 1):
        return None
    return chosen


def _could_be_key(values: np.ndarray) -> bool:
    return bool((values % 1 == 0).all()) and 1 < len(pd.unique(values)) <= MOST_ENTITIES
