"""One pass over a file of any size: every row is counted for drift, and a sample is kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError
from ..options.table import ReadOptions
from ..runtime.encoding import Target
from ..runtime.encoding.cells import CellError, parse_level
from ..runtime.encoding.columns import Category, Number
from ..runtime.encoding.frames import parse_distinct, quoted
from ..runtime.model import Model
from ..tables import read_batches
from ..tables.targets import find_class
from .drift import IMPACT_ROWS, DriftCounter

COVERAGE = 0.9
KEPT_OUTPUTS = 500_000  # Rows times outputs. Scores from more would barely be surer.


@dataclass
class Sample:
    """A uniform sample of the rows, in random order."""

    outputs: np.ndarray
    y: np.ndarray  # NaN where a row has no target. Classes are given by their positions.
    segments: np.ndarray  # The cells of the column to split the scores by.
    draws: np.ndarray  # The random numbers that chose the rows.

    def joined(self, other: Sample, most: int) -> Sample:
        whole = {
            name: np.concatenate([own, getattr(other, name)]) for name, own in vars(self).items()
        }
        kept = np.argsort(whole["draws"])[:most]
        return Sample(**{name: values[kept] for name, values in whole.items()})


@dataclass(frozen=True)
class Pass:
    rows: int
    sample: Sample
    inputs: np.ndarray  # Of a few rows.
    counter: DriftCounter | None
    coverage: float | None  # Of the intervals.


def read_once(model: Model, data: Any, by: str | None, options: ReadOptions | None) -> Pass:
    target = model.target
    counter = DriftCounter(model, model.profile) if model.profile else None
    random = np.random.default_rng(0)
    sample = Sample(np.empty((0, target.width)), np.empty(0), np.empty(0, object), np.empty(0))
    inputs = np.empty((0, len(model.schema.input_columns)), np.float32)
    input_draws = np.empty(0)
    rows = 0
    covered = bounded = 0
    has_intervals = model.interval is not None and COVERAGE in model.interval.coverages
    column = Category(target.name) if target.classes else Number(target.name)
    batches = read_batches(data, model.schema, [by] if by else [], options, column)
    for batch, kept in batches:
        encoded = model.inputs(batch)
        if counter:
            counter.add(encoded)
        rows += len(batch)
        y = np.full(len(batch), np.nan)
        if target.name in kept:
            y = _targets(kept[target.name], target)
        segments = kept[by].to_numpy(object) if by else np.full(len(batch), None)
        own = Sample(model.outputs(encoded), y, segments, random.random(len(batch)))
        if has_intervals and (is_known := ~np.isnan(y)).any():
            lower, upper = model.bounds(encoded[is_known], own.outputs[is_known], COVERAGE).T
            covered += int(((lower <= y[is_known]) & (y[is_known] <= upper)).sum())
            bounded += len(lower)
        sample = sample.joined(own, KEPT_OUTPUTS // target.width)
        input_draws = np.concatenate([input_draws, own.draws])
        chosen = np.argsort(input_draws)[:IMPACT_ROWS]
        inputs = np.concatenate([inputs, encoded])[chosen]
        input_draws = input_draws[chosen]
    if not rows:
        raise UserError("The table has no rows.")
    return Pass(rows, sample, inputs, counter, float(covered / bounded) if bounded else None)


def _targets(cells: pd.Series, target: Target) -> np.ndarray:
    def position(cell: Any) -> float:
        for spell in (str, str.casefold):
            if (found := find_class(target.classes, cell, spell)) is not None:
                return found
        if parse_level(cell) is None:
            return np.nan
        raise CellError(f"is none of the model's classes, {quoted(target.classes)}")

    if not target.classes:
        column = Number(target.name)
        if (values := column.floats(cells)) is not None:
            return np.where(np.isinf(values), np.nan, values)
    parse = position if target.classes else column.parse
    codes, parsed = parse_distinct(cells, target.name, parse)
    return np.array(parsed, float)[codes]
