"""How the important columns move a model's predictions, and where it errs most."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ..problem.metrics import Metric
from ..runtime.encoding import Schema
from ..runtime.encoding.columns import Boolean, Category, Number
from ..runtime.model import Model
from .charts import Chart, Series
from .text import figure

GRID_POINTS = 9
SHOWN_LEVELS = 8
NEGLIGIBLE_SHARE = 0.1  # Of a curve's whole range, that it may run against its direction.
STRAIGHT_SHARE = 0.999  # Of a curve's variance, that a line must explain for it to have a slope.
SEGMENT_BINS = 5
LEAST_SEGMENT_ROWS = 30
WORST_SEGMENTS = 5


@dataclass(frozen=True)
class Effect:
    """The mean prediction if every row had each of these values: its partial dependence."""

    column: str
    values: list[float] | list[str]
    predictions: np.ndarray
    subject: str

    @property
    def is_curve(self) -> bool:
        return not isinstance(self.values[0], str)

    @property
    def direction(self) -> str:
        if not np.ptp(self.predictions):
            return "none"
        if not self.is_curve:
            highest, lowest = self.predictions.argmax(), self.predictions.argmin()
            return f"highest for {self.values[highest]}, lowest for {self.values[lowest]}"
        values = np.array(self.values, float)
        if len(values) > 2 and np.corrcoef(values, self.predictions)[0, 1] ** 2 > STRAIGHT_SHARE:
            slope = np.polyfit(values, self.predictions, 1)[0]
            return f"{'raises' if slope > 0 else 'lowers'} it by {figure(abs(slope), 3)} a unit"
        moves = np.diff(self.predictions)
        rise, fall = moves[moves > 0].sum(), -moves[moves < 0].sum()
        if min(rise, fall) > NEGLIGIBLE_SHARE * (rise + fall):
            return "both raises and lowers it"
        return "higher values raise it" if rise > fall else "higher values lower it"

    def chart(self, y_range: tuple[float, float]) -> Chart:
        values = np.array(self.values, float)
        points = list(zip(values, self.predictions, strict=True))
        series = [Series("line", points), Series("dots", points)]
        is_whole = bool(np.allclose(values, values.round(), rtol=0, atol=1e-4))
        return Chart(self.column, "", self.subject, series, whole_x=is_whole, y_range=y_range)


def common_range(effects: list[Effect]) -> tuple[float, float]:
    """One scale for all, or a negligible effect would look as large as any."""
    predictions = [float(value) for effect in effects for value in effect.predictions]
    return min(predictions, default=0.0), max(predictions, default=1.0)


def measure_effects(model: Model, inputs: np.ndarray, columns: Iterable[str]) -> list[Effect]:
    """Texts and dates have several features, which cannot be set one at a time, so have none."""
    target = model.target
    output = target.positive if len(target.classes) == 2 else 0
    subject = target.name
    if len(target.classes) > 2:
        output = int(model.outputs(inputs).mean(axis=0).argmax())
    if target.classes:
        subject = f"probability of {str(target.classes[output])[:30]}"
    effects = []
    for name in columns:
        feature = model.schema.feature_columns.index(name)
        grid, values = _grid(model, inputs, feature)
        if len(grid) < 2:
            continue
        variants = np.tile(inputs, (len(grid), 1, 1))
        is_own = np.array(model.schema.input_columns) == name
        variants[:, :, is_own] = grid[:, None, :]
        outputs = target.central(model.outputs(variants.reshape(-1, inputs.shape[1])))
        means = outputs[:, output].reshape(len(grid), -1).mean(axis=1)
        effects.append(Effect(name, values, means, subject))
    return effects


def _grid(model: Model, inputs: np.ndarray, feature: int) -> tuple[np.ndarray, list]:
    """The column's inputs for each value to try, and those values as people know them."""
    column = model.schema.column_of(feature)
    if isinstance(column, Category | Boolean):
        levels = column.levels[:SHOWN_LEVELS] if isinstance(column, Category) else ("false", "true")
        example = model.schema.example
        encoded = model.inputs([example | {column.name: level} for level in levels])
        return encoded[:, np.array(model.schema.input_columns) == column.name], list(levels)
    known = inputs[~np.isnan(inputs[:, feature]), feature]
    if not isinstance(column, Number) or not len(known):
        return np.empty(0), []
    # Rounded, so that the report shows no row's value.
    quantiles = np.quantile(known, np.linspace(0.05, 0.95, GRID_POINTS), method="nearest")
    grid = _rounded(quantiles, spread=np.ptp(quantiles) or 1, digits=3)
    return grid[:, None], (grid * column.scale + column.offset).tolist()


def _rounded(values: np.ndarray, spread: float, digits: int) -> np.ndarray:
    """The distinct values, to the place at which `spread` has so many digits."""
    return np.unique(values.astype(float).round(digits - 1 - int(np.floor(np.log10(spread)))))


def segments_of(schema: Schema, features: np.ndarray, name: str) -> pd.Series | None:
    """Each row's level or range, in words. None for a column of text or dates."""
    feature = schema.feature_columns.index(name)
    column = schema.column_of(feature)
    if isinstance(column, Number):
        return number_segments(schema.numbers(features, feature))
    if not isinstance(column, Category | Boolean):
        return None
    levels = (*column.levels, "a rare level") if isinstance(column, Category) else ("false", "true")
    codes = np.nan_to_num(features[:, feature], nan=len(levels)).astype(int)
    return pd.Series(np.array([*levels, "missing"], object)[codes])


def number_segments(values: np.ndarray) -> pd.Series:
    """An ordered categorical: the values themselves if they are few, and else ranges of them."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if len(distinct) <= 2 * SEGMENT_BINS:
        cuts, names = distinct[1:], [figure(value, 7) for value in distinct]
    else:
        quantiles = np.quantile(known, np.linspace(0, 1, SEGMENT_BINS + 1)[1:-1])
        cuts = _rounded(quantiles, spread=np.ptp(quantiles) or np.ptp(known), digits=2)
        written = [figure(cut, 12) for cut in cuts]
        names = [f"{low} to under {high}" for low, high in pairwise(written)]
        names = [f"under {written[0]}", *names, f"at least {written[-1]}"]
    codes = np.where(np.isnan(values), len(names), np.searchsorted(cuts, values, "right"))
    labels = np.array([*names, "missing"], object)
    return pd.Series(pd.Categorical(labels[codes], list(dict.fromkeys(labels)), ordered=True))


def worst_segments(
    segments: dict[str, pd.Series], metric: Metric, y: np.ndarray, outputs: np.ndarray
) -> pd.DataFrame:
    """Those whose loss is furthest above that of all rows, one for each column."""
    overall = metric.loss(y, outputs)
    worst = []
    for column, labels in segments.items():
        found = []
        for label, rows in labels.groupby(labels, observed=True).indices.items():
            if LEAST_SEGMENT_ROWS <= len(rows) < len(y) and overall > 0:
                loss = metric.loss(y[rows], outputs[rows])
                found.append((column, label, len(rows), metric.score(loss), loss / overall))
        worst += sorted(found, key=lambda each: -each[-1])[:1]
    table = pd.DataFrame(worst, columns=["column", "segment", "rows", "score", "times"])
    return table[table.times > 1].sort_values("times", ascending=False).head(WORST_SEGMENTS)
