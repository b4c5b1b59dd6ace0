"""The columns that shape validation (weights, groups and times), and signs of a leak."""

import re

import numpy as np
import pandas as pd

from ..errors import UserError
from ..runtime.encoding import Schema, Target
from ..runtime.encoding.columns import Category, Date
from ..runtime.encoding.dates import CLOCK, DAY
from ..runtime.encoding.durations import SECONDS_IN
from ..runtime.encoding.frames import quoted, row_number
from .hashing import hash_cells
from .kinds import Cells, Reading, read_numbers
from .spelling import cast_numbers

_MIN_TIMES = 5
_LEAK_SAMPLE = 3000


def read_weights(study: Cells) -> np.ndarray:
    study.series = cast_numbers(study.series, study.decimal or ".")
    reading = read_numbers(study, forced=True)
    assert reading is not None
    weights = reading.values.to_numpy(float, na_value=np.nan)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(np.argmax(bad))
        raise UserError(
            f"Row {row_number(study.series, row) + 1}, column {study.name!r}: a weight must be "
            f"a number from 0 up, not {quoted(study.series.iloc[[row]].tolist())}."
        )
    return weights


def read_groups(study: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Codes and hashes. The rows with no group make one group, the choice that cannot leak."""
    hashes = hash_cells(Category(study.name, study.markers), study.series)
    return pd.factorize(hashes)[0].astype(np.int64), hashes


def times_of(name: str, reading: Reading | None) -> np.ndarray:
    """Seconds for dates, a number column's own values, and NaN where there is no time."""
    if reading and isinstance(reading.column, Date) and reading.column.order != CLOCK:
        return reading.column.seconds(reading.values)
    if reading and reading.column.kind == "number":
        times = reading.values.to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(times), times, np.nan)
    raise UserError(f"The time column {name!r} must hold dates or numbers. See --kind.")


def ordering_times(readings: dict[str, Reading | None]) -> tuple[str, np.ndarray] | None:
    """The first date column that the rows follow, oldest or newest first, bar a few stragglers."""
    for name, reading in readings.items():
        if not reading or not isinstance(reading.column, Date) or reading.column.order == CLOCK:
            continue
        times = pd.Series(times_of(name, reading))
        known = times.dropna()
        if len(known) < 0.9 * len(times) or known.nunique() < _MIN_TIMES:
            continue
        trend = np.corrcoef(known.rank(), np.arange(len(known)))[0, 1]
        in_order = np.mean(np.diff(known) * trend >= 0)
        if in_order == 1 or (in_order >= 0.95 and abs(trend) > 0.95):
            return name, times.ffill().bfill().to_numpy()
    return None


def parse_gap(text: str, dated: bool) -> float:
    """In the units of `times_of`. Between dates, a bare number counts days."""
    units = {"": DAY, **SECONDS_IN} if dated else {"": 1}
    match = re.fullmatch(r"(\d*\.?\d+) *(?:([a-z]+?)s?)?", text.strip().lower())
    if not match or (match[2] or "") not in units:
        wanted = "a length of time such as 7d, 12h or 30min" if dated else "a number from 0 up"
        raise UserError(f"The time gap must be {wanted}, not {text!r}.")
    return float(match[1]) * units[match[2] or ""]


def leak_notes(schema: Schema, target: Target, features: np.ndarray, y: np.ndarray) -> list[str]:
    """Name the columns that, once sorted, put nearly equal targets side by side."""
    if len(y) < 30:
        return []
    rows = np.random.default_rng(0).choice(len(y), min(len(y), _LEAK_SAMPLE), replace=False)
    values = y[rows] if target.classes else target.standardise(y[rows])
    if target.classes:
        by_chance = 1 - np.sum((np.bincount(values) / len(values)) ** 2)
    else:
        by_chance = 2 * np.var(values)
    steps = np.diff(values[np.argsort(features[rows].T, axis=1, kind="stable")], axis=1)
    misses = np.mean(steps != 0 if target.classes else steps**2, axis=1)
    # Even a perfect column steps from class to class.
    allowed = 0.02 * by_chance + (len(target.classes) - 0.5 if target.classes else 0) / len(rows)
    flagged = np.flatnonzero(misses < min(allowed, 0.2 * by_chance))
    names = dict.fromkeys(schema.feature_columns[feature] for feature in flagged)
    if not names:
        return []
    return [
        f"Possible leak: {quoted(names)} nearly gives the target away. "
        "Leave it out with --drop if it is not known at prediction time."
    ]
