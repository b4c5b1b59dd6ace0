"""The columns that shape validation (weights, exposures and groups), and signs of a leak."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import UserError
from ..runtime.encoding import Schema, Target
from ..runtime.encoding.columns import Category, Number
from ..runtime.encoding.frames import quoted, row_number
from .hashing import hash_cells
from .kinds import Cells, read_numbers
from .spelling import cast_numbers

_LEAK_SAMPLE = 3000


def read_weights(study: Cells, role: str = "a weight") -> np.ndarray:
    study.series = cast_numbers(study.series, study.decimal or ".")
    reading = read_numbers(study, forced=True)
    assert reading is not None
    weights = reading.values.to_numpy(float, na_value=np.nan)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(np.argmax(bad))
        raise UserError(
            f"Row {row_number(study.series, row) + 1}, column {study.name!r}: {role} must be "
            f"a number from 0 up, not {quoted(study.series.iloc[[row]].tolist())}."
        )
    return weights


def refuse_unexposed(name: str, exposures: np.ndarray, values: pd.Series) -> None:
    """A row with no exposure can only have a target of zero."""
    if (bad := (exposures == 0) & (values.to_numpy(float) != 0)).any():
        row = int(np.argmax(bad))
        raise UserError(
            f"Row {row_number(values, row) + 1}, column {name!r}: the exposure is 0, but the "
            f"target is {values.iloc[row]:g}. There are {bad.sum():,} such row(s)."
        )


def with_exposure(target: Target, schema: Schema, name: str) -> Target:
    feature = schema.feature_columns.index(name)
    if target.classes or not isinstance(schema.column_of(feature), Number):
        raise UserError(f"exposure needs numbers, both in {name!r} and in {target.name!r}.")
    if len(schema.columns) == 1:
        raise UserError("No column but the exposure is left to predict from.")
    return replace(target, exposure=feature)


def read_groups(study: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Codes and hashes. The rows with no group make one group, the choice that cannot leak."""
    hashes = hash_cells(Category(study.name, study.markers), study.series)
    return pd.factorize(hashes)[0].astype(np.int64), hashes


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
    steps = np.diff(values[np.argsort(features[rows].T, axis=1)], axis=1)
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
