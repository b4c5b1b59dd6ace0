"""What training showed of each feature, so that input unlike it is noticed and handled sensibly.

Members give arbitrary answers to what they never saw. So a number far outside the training range is
drawn back to a bound. A missing cell or a level that they have not learnt is *unknown*: the row is
predicted once with each of a few typical values in its place, and those predictions are averaged.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from .encoding import Schema

STAND_INS = 8  # Each is stored for every feature, and costs a prediction in every unknown row.
LEAST_LEARNT_ROWS = 5  # With fewer missing cells or rare levels, members learn only their noise.
SAMPLE_ROWS = 20_000
STAND_IN_CELLS = 2**22  # Bounds the memory of the copies made of rows with unknown cells.

Kind = Literal["unseen_level", "new_null", "far_out"]
Counts = Counter[tuple[str, Kind]]  # Rows, by column and by what is unfamiliar in it.


@dataclass(frozen=True)
class Reference:
    """Each field has an entry for every feature. All are rounded, so they are no row's values."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    # In training, each counted up to LEAST_LEARNT_ROWS.
    missing_rows: tuple[int, ...]
    rare_level_rows: tuple[int, ...]
    typical: tuple[list[float], ...]  # Evenly spaced quantiles.

    @classmethod
    def of(cls, schema: Schema, features: np.ndarray) -> Reference:
        summaries = map(_summarise, features.T, schema.feature_levels, strict=True)
        return cls(*zip(*summaries, strict=True))


class _Summary(NamedTuple):
    low: float
    high: float
    missing_rows: int
    rare_level_rows: int
    typical: list[float]


def _summarise(values: np.ndarray, level_count: int) -> _Summary:
    known = values[~np.isnan(values)]
    missing_rows = min(len(values) - len(known), LEAST_LEARNT_ROWS)
    if not len(known):
        return _Summary(0, 0, LEAST_LEARNT_ROWS, 0, [0] * STAND_INS)
    sample = np.sort(known[:: 1 + len(known) // SAMPLE_ROWS]).astype(float)
    shares = (np.arange(STAND_INS) + 0.5) / STAND_INS
    typical = sample[np.rint(shares * (len(sample) - 1)).astype(int)]
    if level_count:  # The last code is for every level that the schema does not list.
        rare_rows = min(int(np.count_nonzero(known == level_count - 1)), LEAST_LEARNT_ROWS)
        return _Summary(0, level_count - 2, missing_rows, rare_rows, typical.astype(int).tolist())
    least = float(known.min())
    most = float(known.max())
    # New rows pass the training range now and then, but seldom by as much again.
    span = most - least or max(abs(most), 1)
    spread = np.ptp(typical) or span
    return _Summary(
        low=rounded(least - span, span),
        high=rounded(most + span, span),
        missing_rows=missing_rows,
        rare_level_rows=0,
        typical=[rounded(value, spread / 10) for value in typical],
    )


def rounded(value: float, scale: float) -> float:
    """To within a twentieth of `scale`."""
    return round(float(value), 1 - math.floor(math.log10(scale)))


@dataclass(frozen=True)
class Screened:
    """Rows of which some cells are unfamiliar. The masks are (rows, features)."""

    features: np.ndarray  # Far-out numbers are at their bounds, and unknown cells at the median.
    unknown: np.ndarray
    doubtful: np.ndarray  # Unknown or far out.
    counts: Counts


class Screen:
    """Compares encoded rows with a reference."""

    def __init__(self, schema: Schema, reference: Reference, exposure: int | None = None) -> None:
        self._columns = np.array(schema.input_columns, object)
        term_slots = len(schema.input_columns) - len(schema.feature_columns)

        def per_input(values: tuple, for_terms: object) -> np.ndarray:
            return np.array([*values, *[for_terms] * term_slots], np.float32)

        # A term's slot is never missing or out of bounds.
        self.is_category = per_input(schema.feature_levels, 0) > 0
        self.low = per_input(reference.low, -np.inf)
        self.high = per_input(reference.high, np.inf)
        self._never_missing = per_input(reference.missing_rows, 0) == 0
        self.missing_is_unknown = per_input(reference.missing_rows, 0) < LEAST_LEARNT_ROWS
        self.rare_is_unknown = per_input(reference.rare_level_rows, 0) < LEAST_LEARNT_ROWS
        self._typical = per_input(reference.typical, [0] * STAND_INS).T
        if exposure is not None:  # Predictions are in proportion to it, however large it is.
            self.low[exposure] = -np.inf
            self.high[exposure] = np.inf

    def check(self, features: np.ndarray) -> Screened | None:
        """None if all is familiar, which takes only a few microseconds to find."""
        outside = (features < self.low) | (features > self.high)
        missing = np.isnan(features) & self.missing_is_unknown
        if not (outside | missing).any():
            return None
        unseen = outside & self.is_category
        far_out = outside & ~self.is_category
        unknown = missing | (unseen & self.rare_is_unknown)
        bounded = np.where(far_out, np.clip(features, self.low, self.high), features)
        return Screened(
            features=np.where(unknown, self._typical[STAND_INS // 2], bounded),
            unknown=unknown,
            doubtful=unknown | far_out,
            counts=(
                self._count("unseen_level", unseen)
                + self._count("new_null", missing & self._never_missing)
                + self._count("far_out", far_out)
            ),
        )

    def predict_with_stand_ins(
        self, predict: Callable[[np.ndarray], np.ndarray], features: np.ndarray, cells: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have any of these cells, and (STAND_INS, those rows, outputs)."""
        rows = np.flatnonzero(cells.any(axis=1))
        width = features.shape[1]
        parts = []
        for part in np.array_split(rows, 1 + STAND_INS * len(rows) * width // STAND_IN_CELLS):
            variants = np.where(cells[part], self.stand_ins[:, None, :], features[part])
            outputs = predict(variants.reshape(-1, width))
            parts.append(outputs.reshape(STAND_INS, len(part), outputs.shape[1]))
        return rows, np.concatenate(parts, axis=1)

    @cached_property
    def stand_ins(self) -> np.ndarray:
        """Each feature's typical values in its own order, or unknown cells would move together.

        The orders are fixed, so that a saved model always predicts the same.
        """
        positions = np.arange(len(self._columns))
        strides = 2 * (positions % (STAND_INS // 2)) + 1  # Odd, so each visits every value once.
        order = (np.arange(STAND_INS)[:, None] * strides + 3 * positions) % STAND_INS
        return self._typical[order, positions]

    def _count(self, kind: Kind, cells: np.ndarray) -> Counts:
        counts: Counts = Counter()
        for column in set(self._columns[cells.any(axis=0)]):
            counts[column, kind] = int(cells[:, self._columns == column].any(axis=1).sum())
        return counts
