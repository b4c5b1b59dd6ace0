"""A summary of the training table, to explain predictions against and to see drift from.

It holds rounded quantiles and shares, column by column, and so no row.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from .encoding import Schema
from .reference import rounded

BACKGROUND_ROWS = 16
NUMBER_BINS = 20
LISTED_LEVELS = 40  # The commonest. Rarer ones share a bin.
LARGEST_EXACT_SPREAD = 1000  # Whole numbers within it name no one, and are not rounded.
SAMPLE_CELLS = 4_000_000
LEAST_SAMPLE_ROWS = 1000
MOST_SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class Profile:
    """But for `rows` and `clocks`, each field has an entry for every feature."""

    rows: int  # That the shares were counted on.
    clocks: list[int]  # Features that only tell the time, and so always move.
    background: list[list[float | None]]  # Evenly spaced quantiles, with missing cells last.
    cuts: list[list[float]]
    shares: list[list[float]]  # Of each bin between the cuts, and last of the missing cells.

    @classmethod
    def of(cls, schema: Schema, features: np.ndarray, clocks: tuple[int, ...] = ()) -> Self:
        count = np.clip(SAMPLE_CELLS // features.shape[1], LEAST_SAMPLE_ROWS, MOST_SAMPLE_ROWS)
        drawn = np.random.default_rng(0).permutation(len(features))[:count]
        columns = np.sort(features[drawn].T)
        profile = cls(len(drawn), list(clocks), [], [], [])
        for feature, (values, levels) in enumerate(
            zip(columns, schema.feature_levels, strict=True)
        ):
            background = _quantiles(values, BACKGROUND_ROWS, 0.5)
            if levels:  # The last bin is for the levels that the model does not know.
                cuts = sorted({*range(1, min(levels, LISTED_LEVELS + 1)), levels - 1})
                values = _as_if_new(values, features[:, feature], levels)
            else:
                known = _quantiles(values[~np.isnan(values)], NUMBER_BINS, 0)[1:]
                cuts = sorted({cut for cut in known if cut is not None})
            profile.background.append(background)
            profile.cuts.append(cuts)
            profile.shares.append((bin_counts(values, cuts) / len(values)).round(5).tolist())
        return profile


@dataclass(frozen=True)
class Record:
    """How a model did on its held-out rows."""

    metric: str
    score: float
    standard_error: float
    rows: int
    means: list[float]  # Of each output.
    deviations: list[float]


def bin_counts(values: np.ndarray, cuts: list) -> np.ndarray:
    bins = np.searchsorted(np.array(cuts, np.float32), values, "right")
    return np.bincount(np.where(np.isnan(values), len(cuts) + 1, bins), minlength=len(cuts) + 2)


def _as_if_new(sample: np.ndarray, codes: np.ndarray, levels: int) -> np.ndarray:
    """Each row's code had it not been in training, since new rows have more unknown levels.

    A level is known from its first row or, where some stay unknown, from its second.
    """
    unknown = levels - 1
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=levels)
    barely_known = np.flatnonzero(counts <= (2 if counts[unknown] else 1))
    return np.where(np.isin(sample, barely_known), unknown, sample)


def _quantiles(ordered: np.ndarray, count: int, first: float) -> list[float | None]:
    if not len(ordered):
        return []
    picked = ordered[((np.arange(count) + first) / count * len(ordered)).astype(int)].astype(float)
    known = picked[~np.isnan(picked)]
    spread = np.ptp(known) if len(known) else 0
    if (known % 1).any() or spread > LARGEST_EXACT_SPREAD:
        scale = (spread or np.abs(known).max()) / 20
        picked[: len(known)] = [rounded(value, scale) for value in known]
    return [None if math.isnan(value) else value for value in picked.tolist()]
