"""The winner's held-out errors, in bins, so that the report shows no single row."""

from dataclasses import dataclass

import numpy as np

from ..runtime.blend import choose_classes
from ..runtime.model import Model
from ..selection.records import Candidate
from .charts import Chart, Series

_MOST_BINS, _FEWEST_IN_BIN, _MOST_CLASSES = 12, 10, 15


@dataclass(frozen=True, eq=False)
class Confusion:
    labels: list[str]
    counts: np.ndarray  # A row per actual class, a column per predicted one.


def residual_charts(y: np.ndarray, outputs: np.ndarray) -> list[Chart]:
    predicted = outputs[:, 0]
    residuals = y - predicted
    bins = _bins(predicted)
    centres = [predicted[rows].mean() for rows in bins]
    low, middle, high = (
        list(zip(centres, (np.quantile(residuals[rows], q) for rows in bins), strict=True))
        for q in (0.1, 0.5, 0.9)
    )
    by_prediction = [
        Series("band", low + high[::-1], "middle 80%"),
        Series("guide", [(centres[0], 0), (centres[-1], 0)]),
        Series("line", middle),
        Series("dots", middle, "median"),
    ]
    ends = np.quantile(residuals, (0.005, 0.995))
    # Not numpy's own range, which fails where every residual is the same large number.
    counts, edges = np.histogram(np.clip(residuals, *ends), np.linspace(ends[0], ends[1], 26))
    spread = [Series("bars", zip((edges[1:] + edges[:-1]) / 2, counts, strict=True))]
    return [
        Chart("Residuals by prediction", "prediction", "actual − predicted", by_prediction),
        Chart("Spread of residuals", "actual − predicted", "rows", spread),
    ]


def promises(model: Model, y: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of the positive class, or of the likeliest of several, and if it came."""
    if len(model.target.classes) == 2:
        return outputs[:, model.target.positive], y == model.target.positive
    return outputs.max(axis=1), y == outputs.argmax(axis=1)


def calibration_chart(model: Model, y: np.ndarray, outputs: np.ndarray) -> Chart:
    target = model.target
    promised, happened = promises(model, y, outputs)
    subject = "the likeliest class"
    if len(target.classes) == 2:
        subject = str(target.classes[target.positive])[:30]
    points = [(promised[rows].mean(), happened[rows].mean()) for rows in _bins(promised)]
    series = [Series("guide", [(0, 0), (1, 1)]), Series("line", points), Series("dots", points)]
    return Chart("Calibration", f"probability of {subject}", "observed share", series)


def decision_charts(candidate: Candidate) -> list[Chart]:
    """For two classes: what each threshold gives, with the model's own marked."""
    curve, decision = candidate.curve, candidate.model.decision
    if curve is None or decision is None:
        return []
    base_rate = max(curve.precisions[-1], 1e-300)
    shares = curve.flagged / curve.flagged[-1]
    precision = [Series("line", zip(curve.recalls, curve.precisions, strict=True))]
    lift = [Series("line", zip(shares, curve.precisions / base_rate, strict=True))]
    if decision.precision is not None and decision.recall is not None and decision.flagged:
        name = f"threshold {decision.threshold:.3g}"
        precision.insert(0, Series("dots", [(decision.recall, decision.precision)], name, 1))
        lift.insert(
            0, Series("dots", [(decision.flagged, decision.precision / base_rate)], name, 1)
        )
    precision.append(Series("guide", [(0, base_rate), (1, base_rate)]))
    lift.append(Series("guide", [(0, 1), (1, 1)]))
    return [
        Chart("Precision and recall", "recall", "precision", precision),
        Chart("Lift", "share of rows, likeliest first", "times the base rate", lift),
    ]


def confusion(model: Model, y: np.ndarray, outputs: np.ndarray) -> Confusion:
    """Past the most that fit a page, the rarest classes share a row and a column."""
    classes = model.target.classes
    chosen = choose_classes(outputs, model.blend.threshold, model.target.positive)
    shown = np.sort(np.argsort(-np.bincount(y, minlength=len(classes)))[:_MOST_CLASSES])
    labels = [str(classes[index]) for index in shown] + ["(others)"] * (len(shown) < len(classes))
    slots = np.full(len(classes), len(labels) - 1)
    slots[shown] = np.arange(len(shown))
    counts = np.bincount(slots[y] * len(labels) + slots[chosen], minlength=len(labels) ** 2)
    return Confusion(labels, counts.reshape(len(labels), -1))


def _bins(values: np.ndarray) -> list[np.ndarray]:
    """Positions, in equally large bins by value."""
    return np.array_split(np.argsort(values), np.clip(len(values) // _FEWEST_IN_BIN, 1, _MOST_BINS))
