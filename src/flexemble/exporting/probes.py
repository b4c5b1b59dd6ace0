"""Made-up rows on which an exported file must agree with its model."""

import numpy as np
import pandas as pd

from ..errors import UserError
from ..runtime.encoding import Column
from ..runtime.encoding.columns import Boolean, Category, Date, Number
from ..runtime.encoding.dates import CLOCK, DAY
from ..runtime.model import Model
from ..runtime.reference import LEAST_LEARNT_ROWS

PROBE_ROWS = 512
ODD_SHARE = 0.1  # Of the cells of every second row, that are missing or unlike any in training.
UNSEEN_LEVEL = "\N{SNOWMAN}"
TOLERANCE = 1e-5  # Of the target's spread, or of a probability.


def probe_rows(model: Model, with_unfamiliar: bool) -> pd.DataFrame:
    """Numbers and booleans are floats, categories are text, and dates are in UTC."""
    rng = np.random.default_rng(0)
    columns = {}
    for column in model.schema.columns:
        feature = model.schema.feature_columns.index(column.name)
        cells = pd.Series(_usual_cells(model, column, feature, rng))
        is_odd = (rng.random(PROBE_ROWS) < ODD_SHARE) & (np.arange(PROBE_ROWS) % 2 == 1)
        had_missing = model.reference and model.reference.missing_rows[feature] >= LEAST_LEARNT_ROWS
        if feature != model.target.exposure and (with_unfamiliar or had_missing):
            cells = cells.mask(is_odd)
        is_odd = np.roll(is_odd, 2)
        if with_unfamiliar and isinstance(column, Category):
            cells = cells.mask(is_odd, UNSEEN_LEVEL)
        elif with_unfamiliar and isinstance(column, Number) and feature != model.target.exposure:
            cells = cells.mask(is_odd, 1e3 * cells)
        columns[column.name] = cells
    return pd.DataFrame(columns)


def require_agreement(model: Model, ours: np.ndarray, theirs: np.ndarray) -> None:
    spread = 1 if model.target.classes else max(model.target.scale, float(np.ptp(ours)))
    if theirs.shape != ours.shape or not np.allclose(theirs, ours, TOLERANCE, TOLERANCE * spread):
        raise UserError(
            "The exported file would not predict what the model does, so none was written."
        )


def _usual_cells(model: Model, column: Column, feature: int, rng: np.random.Generator) -> object:
    if isinstance(column, Category):
        return rng.choice(np.array(column.levels or (UNSEEN_LEVEL,), object), PROBE_ROWS)
    if isinstance(column, Boolean):
        return rng.integers(2, size=PROBE_ROWS).astype(float)
    values = rng.normal(size=PROBE_ROWS)
    if model.reference:
        typical = model.reference.typical[feature]
        values = np.interp(rng.random(PROBE_ROWS), np.linspace(0, 1, len(typical)), typical)
    if isinstance(column, Number):
        return (
            values * column.scale + column.offset
            if model.reference
            else column.typical * np.exp(values)
        )
    assert isinstance(column, Date)
    if column.order == CLOCK:
        return pd.to_timedelta(rng.integers(DAY, size=PROBE_ROWS), unit="s")
    seconds = column.origin + DAY * (values + rng.normal(0, 200, PROBE_ROWS))
    return pd.to_datetime(seconds.round(), unit="s")
