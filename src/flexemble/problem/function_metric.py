"""A user's own function `metric(y_true, y_predicted)` as a metric."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass, replace

import joblib
import numpy as np

from ..errors import UserError
from ..runtime.encoding import Target
from .metrics import Metric, find_metric, metric_named

CHECKED_ROWS = 2000


def function_name(function: Callable) -> str:
    name = re.sub(r"\W+", "", getattr(function, "__name__", "")).replace("lambda", "") or "function"
    return f"own_{name}" if metric_named(name) else name


@dataclass(frozen=True)
class _Formula:
    """How far the function's value lies from its best, for each weighting."""

    function: Callable
    takes_weights: bool
    takes_labels: bool = False
    best: float = 0.0
    sign: int = 1
    standardised: Target | None = None

    def value(
        self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray, positive: int
    ) -> float:
        predicted = outputs[:, 0] if outputs.shape[1] == 1 else outputs
        if self.standardised:
            y = self.standardised.restore(y)
            predicted = self.standardised.restore(predicted)
        if outputs.shape[1] == 2:
            y = (y == positive).astype(int)
            predicted = outputs[:, positive]
        if self.takes_labels:
            predicted = predicted.argmax(axis=1) if predicted.ndim > 1 else (predicted > 0.5) * 1
        rows = np.flatnonzero(weights)
        if self.takes_weights and np.ptp(weights[rows]):
            return float(self.function(y[rows], predicted[rows], sample_weight=weights[rows]))
        # A resample's weights are whole multiples of the least.
        rows = rows.repeat(np.rint(weights[rows] / weights[rows].min()).astype(int))
        return float(self.function(y[rows], predicted[rows]))

    def __call__(
        self, y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, positive: int
    ) -> np.ndarray:
        values = [self.value(y, outputs, weights, positive) for weights in weightings]
        return self.sign * (np.array(values) - self.best)


def function_metric(
    function: Callable, target: Target, y: np.ndarray, weights: np.ndarray | None
) -> Metric:
    """The function is tried on perfect and on useless predictions, to see which way is better."""
    name = function_name(function)
    # Its annotations may name what was imported only for a type checker.
    signature = inspect.signature(function, annotation_format=Format.STRING)
    takes_weights = "sample_weight" in signature.parameters
    if weights is not None and np.ptp(weights) and not takes_weights:
        raise UserError(f"The rows have weights, so the metric {name} must take sample_weight.")
    usual = find_metric(None, target)
    one_of_each = np.unique(y, return_index=True)[1] if target.classes else np.zeros(0, int)
    y = np.append(y[:: 1 + len(y) // CHECKED_ROWS], y[one_of_each])
    equal = np.ones(len(y))
    perfect = usual.training_loss.perfect_outputs(y)
    useless = np.tile(usual.training_loss.best_constant(y, equal), (len(y), 1))
    # Workers get it by value, as it may be a notebook's. Nothing of it is stored.
    formula = _Formula(joblib.wrap_non_picklable_objects(function), takes_weights)
    errors = []
    for takes_labels in (False, True) if target.classes else (False,):
        formula = replace(formula, takes_labels=takes_labels)
        try:
            best, good, worse = (
                formula.value(y, each, equal, target.positive)
                for each in (perfect, 0.9 * perfect + 0.1 * useless, useless)
            )
        except Exception as error:
            errors.append(f"{type(error).__name__}: {error}")
            continue
        if not np.isfinite([best, worse]).all() or best == worse:
            errors.append(f"it gives {best} for perfect predictions, and {worse} for a constant")
            continue
        if target.classes and not takes_labels and (good - worse) * (best - worse) <= 0:
            errors.append("it compares labels")  # As `y == predicted` does, without an error.
            continue
        formula = replace(formula, best=best, sign=1 if worse > best else -1)
        return replace(
            usual,
            name=name,
            formula=formula,
            higher_is_better=best > worse,
            units=0,
            best=best,
            function=True,
        )
    raise UserError(f"The metric {name}(y_true, y_predicted) cannot be used: {errors[0]}")


def on_standardised(metric: Metric, target: Target) -> Metric:
    assert isinstance(metric.formula, _Formula)
    if target.classes:
        return metric
    return replace(metric, formula=replace(metric.formula, standardised=target))
