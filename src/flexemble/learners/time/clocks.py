"""Guarding the features that only tell the time, which mislead once they leave their range."""

import numpy as np

from ...problem.rows import Rows
from ...problem.timeline import YEAR
from ..features.view import FeatureStep
from ..onnx.graph import Graph

LEAST_SEASON_DAYS = 120  # With a shorter history, no part of the year is near coming round again.


class GuardedClocks(FeatureStep):
    """With "held", each clock stops at the ends of its training range. With "hidden", it is zero.

    A history of under a year also gets the day of the year, which its schema lacks.
    """

    def __init__(self, rows: Rows, mode: str) -> None:
        super().__init__(rows)
        assert rows.timeline is not None and rows.times is not None
        clocks = list(rows.timeline.clocks)
        self._low = np.full(rows.feature_count, -np.inf, np.float32)
        self._high = np.full(rows.feature_count, np.inf, np.float32)
        is_held = mode == "held"
        self._low[clocks] = np.nanmin(rows.features[:, clocks], axis=0) if is_held else 0
        self._high[clocks] = np.nanmax(rows.features[:, clocks], axis=0) if is_held else 0
        self._time = rows.timeline.feature
        self._year_start = None
        span = np.ptp(rows.times)
        if rows.timeline.is_dated and self._time is not None and LEAST_SEASON_DAYS < span < YEAR:
            # The year is cut in the middle of the part that was not seen, so each unseen day lies
            # next to the nearest seen one.
            self._year_start = rows.times.min() - (YEAR - span) / 2
            self._seen_days = np.array([YEAR - span, YEAR + span], np.float32) / 2

    @property
    def levels(self) -> tuple[int, ...]:
        return self.rows.levels if self._year_start is None else (*self.rows.levels, 0)

    def write(self, graph: Graph) -> str:
        features = graph.features
        guarded = graph.op("Where", graph.op("Less", features, self._low), self._low, features)
        guarded = graph.op("Where", graph.op("Greater", features, self._high), self._high, guarded)
        if self._year_start is None:
            return guarded
        days = graph.op("Sub", graph.columns(features, [self._time]), np.float32(self._year_start))
        years = graph.op("Div", days, np.float32(YEAR))
        day_of_year = graph.op("Mul", graph.fraction(years), np.float32(YEAR))
        return graph.join(guarded, graph.op("Clip", day_of_year, *self._seen_days))

    def _training(self) -> np.ndarray:
        return self.member.predict(self.rows.features)
