"""A model's scores on rows with known targets, each with its uncertainty."""

import numpy as np
import pandas as pd

from ..problem.jackknife import score_with_error
from ..problem.metrics import Metric, find_metric
from ..reporting.diagnostics import promises
from ..reporting.effects import number_segments
from ..runtime.encoding.cells import parse_level
from ..runtime.model import Model

CALIBRATION_BINS = 10
MOST_SEGMENTS = 50  # The largest. The rest are scored together.


def metrics_for(model: Model) -> list[Metric]:
    """The one that it was trained for, and then the usual ones."""
    target = model.target
    if len(target.classes) == 2:
        names = ["logloss", "auc", "average_precision", "accuracy", "f1"]
    elif target.classes:
        names = ["logloss", "auc", "accuracy", "balanced_accuracy"]
    else:
        names = ["pinball"] if target.quantiles else ["rmse", "mae", "r2"]
    if model.record:
        names.insert(0, model.record.metric)
    return [find_metric(name, target) for name in dict.fromkeys(names)]


def score_table(model: Model, y: np.ndarray, outputs: np.ndarray) -> pd.DataFrame:
    record = model.record
    rows = []
    for metric in metrics_for(model):
        score, error = score_with_error(metric, y, outputs, model.blend.threshold)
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
    metric = metrics_for(model)[0]
    threshold = model.blend.threshold
    rows = [
        (label, len(own), *score_with_error(metric, y[own], outputs[own], threshold))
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
