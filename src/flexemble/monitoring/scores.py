"""A model's scores on rows with known targets, each with its uncertainty."""

import numpy as np
import pandas as pd

from ..problem.metrics import Metric, find_metric, metric_named
from ..problem.objective import undefined_for
from ..reporting.diagnostics import promises
from ..reporting.effects import number_segments
from ..runtime.encoding.cells import parse_level
from ..runtime.model import Model

BLOCKS = 20  # The uncertainty comes from leaving out each in turn.
CALIBRATION_BINS = 10
MOST_SEGMENTS = 50  # The largest. The rest are scored together.


def metrics_for(model: Model, y: np.ndarray) -> list[Metric]:
    """The one that it was trained for, and then the usual ones."""
    target = model.target
    if len(target.classes) == 2:
        names = ["logloss", "auc", "average_precision", "accuracy", "f1"]
    elif target.classes:
        names = ["logloss", "auc", "accuracy", "balanced_accuracy"]
    else:
        names = ["pinball"] if target.quantiles else ["rmse", "mae", "r2"]
    own = model.record.metric if model.record else None
    if own and metric_named(own) and not undefined_for(own, y)[0].any():
        names.insert(0, own)
    return [find_metric(name, target) for name in dict.fromkeys(names)]


def score_with_error(
    model: Model, metric: Metric, y: np.ndarray, outputs: np.ndarray
) -> tuple[float, float]:
    """By the jackknife. The rows are in random order, so any blocks of them are alike."""
    count = min(BLOCKS, len(y))
    blocks = np.arange(len(y)) % count
    threshold = model.blend.threshold
    score = metric.score(metric.loss(y, outputs, None, threshold))
    if count < 2:
        return score, np.nan
    losses = [metric.loss(y, outputs, (blocks != block) * 1.0, threshold) for block in range(count)]
    return score, float(np.sqrt((count - 1) * np.var(losses)))


def score_table(model: Model, y: np.ndarray, outputs: np.ndarray) -> pd.DataFrame:
    record = model.record
    rows = []
    for metric in metrics_for(model, y):
        score, error = score_with_error(model, metric, y, outputs)
        training = record.score if record and record.metric == metric.name else np.nan
        rows.append((metric.name, score, error, training))
    return pd.DataFrame(rows, columns=["metric", "score", "standard_error", "training_score"])


def segment_table(
    model: Model, y: np.ndarray, outputs: np.ndarray, cells: np.ndarray
) -> pd.DataFrame:
    """By the first metric. A column of many numbers is cut into ranges."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    levels = pd.Series([parse_level(cell) for cell in distinct], dtype=object)
    numbers = pd.to_numeric(levels, errors="coerce")
    if numbers.count() == levels.count() > MOST_SEGMENTS:
        labels = number_segments(numbers.to_numpy(float)[codes])
    else:
        labels = pd.Series(levels.fillna("missing").to_numpy()[codes])
        labels = labels.where(labels.isin(labels.value_counts().index[:MOST_SEGMENTS]), "(others)")
    metric = metrics_for(model, y)[0]
    rows = [
        (label, len(own), *score_with_error(model, metric, y[own], outputs[own]))
        for label, own in labels.groupby(labels, observed=True).indices.items()
    ]
    return pd.DataFrame(rows, columns=["segment", "rows", "score", "standard_error"])


def calibration_table(model: Model, y: np.ndarray, outputs: np.ndarray) -> pd.DataFrame:
    """What was promised beside what happened: by probability for classes, or for each quantile."""
    target = model.target
    if target.classes:
        promised, happened = promises(model, y, outputs)
        bins = np.array_split(np.argsort(promised), min(CALIBRATION_BINS, len(y)))
        rows = [(len(own), promised[own].mean(), happened[own].mean()) for own in bins]
    else:
        shares = (y[:, None] <= outputs).mean(axis=0)
        rows = [(len(y), *pair) for pair in zip(target.quantiles, shares, strict=False)]
    return pd.DataFrame(rows, columns=["rows", "promised", "observed"])
