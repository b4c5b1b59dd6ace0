"""Metrics, each computed for many weightings of the rows at once.

A fold, a bootstrap resample and the user's row weights are all weightings, so one formula serves
them all. Inside, lower is always better; `Metric.score` turns a loss into the figure users know.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..errors import UserError
from ..runtime.blend import PROBABILITY_FLOOR, choose_classes
from ..runtime.encoding import Target
from .amounts import Deviance, Gamma, Pinball, Poisson, Tweedie
from .links import Log
from .losses import AbsoluteError, Loss, SquaredError, log_loss

_TINY = 1e-300  # Turns 0/0 into 0 where a weighting lacks a class.
Formula = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


@dataclass(frozen=True)
class Metric:
    name: str
    task: str
    formula: Formula
    higher_is_better: bool = False  # Then the loss is `best` less the score.
    units: float = 0  # The power of the target's unit that the loss carries.
    on_labels: bool = False  # Then `formula` takes chosen classes, not probabilities.
    needs_positive: bool = False  # Then it scores one of two classes, by default the rarer.
    training_loss: Loss = field(default_factory=SquaredError)
    # `find_metric` sets these, and a classifier's training loss, from the target.
    classes: int = 0
    positive: int = 1
    best: float | None = None  # The score of perfect predictions, if not the usual 0 or 1.
    function: bool = False  # Whether it is a user's own.
    factor: float = 1.0  # Turns a mean under the rows' weights into one under the user's.

    @property
    def has_threshold(self) -> bool:
        """Whether the score depends on a cut in the positive class's probability."""
        return self.on_labels and self.classes == 2

    def losses(
        self,
        y: np.ndarray,
        outputs: np.ndarray,
        weightings: np.ndarray,
        threshold: float | None = None,
    ) -> np.ndarray:
        """One loss per row of `weightings`, which is (weightings, rows); outputs are 2-D."""
        if self.on_labels:
            chosen = choose_classes(outputs, threshold, self.positive)
            return self.formula(*_class_totals(y, chosen, weightings, outputs), self.positive)
        return self.formula(y, outputs, weightings, self.positive)

    def loss(
        self,
        y: np.ndarray,
        outputs: np.ndarray,
        weights: np.ndarray | None = None,
        threshold: float | None = None,
    ) -> float:
        weighting = np.ones(len(y)) if weights is None else weights
        return float(self.losses(y, outputs, weighting[None], threshold)[0])

    def score(self, loss: float, scale: float = 1.0) -> float:
        """The figure users know, from a loss on a target that was divided by `scale`."""
        if self.higher_is_better:
            return self._best - loss
        return self._best + loss * self.factor * scale**self.units

    def as_loss(self, score: float) -> float:
        """A figure that users know, turned so that lower is better."""
        return self._best - score if self.higher_is_better else score - self._best

    @property
    def _best(self) -> float:
        return float(self.higher_is_better) if self.best is None else self.best

    def best_threshold(
        self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray
    ) -> float | None:
        """The best cut on the positive class's probability, where the metric has one to tune."""
        if not self.has_threshold:
            return None
        cuts, (losses,) = self._losses_by_cut(y, outputs, weights[None])
        best = np.flatnonzero(losses <= losses.min() + 1e-12)
        return float(cuts[best[np.abs(cuts[best] - 0.5).argmin()]])

    def tuned_losses(
        self, y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray
    ) -> np.ndarray:
        """As `losses`, each at its weighting's best threshold.

        At 0.5, a model that ranks a rare class perfectly may never choose it.
        """
        if not self.has_threshold:
            return self.losses(y, outputs, weightings)
        return self._losses_by_cut(y, outputs, weightings)[1].min(axis=1)

    def _losses_by_cut(
        self, y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cuts between distinct probabilities, and the (weightings, cuts) losses at them."""
        levels, positives, negatives = _ranked(y, outputs, weightings, self.positive)
        # At each cut, the weight of the positive rows above it, and of the negative ones.
        hits = positives.cumsum(axis=1)
        alarms = negatives.cumsum(axis=1)
        all_positives = np.broadcast_to(hits[:, -1:], hits.shape)
        all_negatives = np.broadcast_to(alarms[:, -1:], hits.shape)

        def by_class(negative: np.ndarray, positive: np.ndarray) -> np.ndarray:
            return np.column_stack([negative.ravel(), positive.ravel()])

        losses = self.formula(
            by_class(all_negatives - alarms, hits),
            by_class(all_negatives, all_positives),
            by_class(all_negatives + all_positives - hits - alarms, hits + alarms),
            1,
        )
        return (levels + np.append(levels[1:], 0)) / 2, losses.reshape(hits.shape)


def _mean(values: np.ndarray, weightings: np.ndarray) -> np.ndarray:
    return weightings @ values / weightings.sum(axis=1)


def _mse(y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int) -> np.ndarray:
    return _mean((outputs[:, 0] - y) ** 2, weightings)


def _rmse(y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int) -> np.ndarray:
    return np.sqrt(_mse(y, outputs, weightings, _))


def _mae(y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int) -> np.ndarray:
    return _mean(np.abs(outputs[:, 0] - y), weightings)


def _rmsle(y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int) -> np.ndarray:
    return _rmse(np.log1p(y), np.log1p(outputs.clip(0)), weightings, _)


def _mape(y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int) -> np.ndarray:
    return _mean(np.abs(outputs[:, 0] / y - 1), weightings)


def _deviance(
    loss: Deviance, y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int
) -> np.ndarray:
    means = np.maximum(outputs[:, 0].astype(np.float64), Log.LEAST * y.mean() + _TINY)
    return _mean(loss.deviances(y, means), weightings)


def _pinball(
    loss: Pinball, y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int
) -> np.ndarray:
    return _mean(loss.pinball(y, outputs), weightings)


def _unexplained(y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int) -> np.ndarray:
    centred = y - y.mean()
    variance = _mean(centred**2, weightings) - _mean(centred, weightings) ** 2
    return _mse(y, outputs, weightings, _) / np.maximum(variance, 1e-12 * y.var() + _TINY)


def _logloss(y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int) -> np.ndarray:
    likelihoods = outputs[np.arange(len(y)), y].astype(np.float64)
    return _mean(-np.log(np.maximum(likelihoods, PROBABILITY_FLOOR)), weightings)


def _brier(y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, _: int) -> np.ndarray:
    squares = ((outputs - np.eye(outputs.shape[1])[y]) ** 2).sum(axis=1)
    # scikit-learn's convention: a binary target counts one class, not both.
    return _mean(squares / 2 if outputs.shape[1] == 2 else squares, weightings)


def _ranked(
    y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, label: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The label's distinct probabilities, descending, with its own and others' weight at each."""
    order = np.argsort(-outputs[:, label], kind="stable")
    ranked = outputs[order, label].astype(np.float64)
    starts = np.flatnonzero(np.diff(ranked, prepend=np.inf))
    weightings = weightings[:, order].astype(np.float64)
    positives = np.add.reduceat(weightings * (y[order] == label), starts, axis=1)
    return ranked[starts], positives, np.add.reduceat(weightings, starts, axis=1) - positives


def _auc(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    above = positives.cumsum(axis=1) - positives / 2
    return (negatives * above).sum(axis=1) / (positives.sum(axis=1) * negatives.sum(axis=1) + _TINY)


def _average_precision(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    precision = positives.cumsum(axis=1) / ((positives + negatives).cumsum(axis=1) + _TINY)
    return (positives * precision).sum(axis=1) / (positives.sum(axis=1) + _TINY)


def _ranking_loss(
    area: Callable, y: np.ndarray, outputs: np.ndarray, weightings: np.ndarray, positive: int
) -> np.ndarray:
    """One minus the area, averaged over the classes present, each against the rest."""
    areas, counts = np.zeros((2, len(weightings)))
    for label in [positive] if outputs.shape[1] == 2 else range(outputs.shape[1]):
        _, positives, negatives = _ranked(y, outputs, weightings, label)
        defined = positives.any(axis=1) & (negatives > 1e-12).any(axis=1)
        areas += np.where(defined, area(positives, negatives), 0)
        counts += defined
    return 1 - np.where(counts > 0, areas / np.maximum(counts, 1), 0.5)


def _class_totals(
    y: np.ndarray, chosen: np.ndarray, weightings: np.ndarray, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per weighting and class, the weight of rows rightly chosen, actually in it, and chosen."""
    identity = np.eye(outputs.shape[1])
    actual = identity[y]
    picked = identity[chosen]
    return weightings @ (actual * picked), weightings @ actual, weightings @ picked


def _error(right: np.ndarray, actual: np.ndarray, chosen: np.ndarray, _: int) -> np.ndarray:
    return 1 - right.sum(axis=1) / actual.sum(axis=1)


def _balanced_error(
    right: np.ndarray, actual: np.ndarray, chosen: np.ndarray, _: int
) -> np.ndarray:
    return 1 - (right / (actual + _TINY)).sum(axis=1) / (actual > 0).sum(axis=1)


def _f1_loss(
    right: np.ndarray, actual: np.ndarray, chosen: np.ndarray, positive: int
) -> np.ndarray:
    scores = 2 * right / (actual + chosen + _TINY)
    if right.shape[1] == 2:
        return 1 - scores[:, positive]
    return 1 - scores.sum(axis=1) / (actual + chosen > 0).sum(axis=1)


_regression = partial(Metric, task="regression")
_classification = partial(Metric, task="classification")
_skill = partial(_classification, higher_is_better=True)


def _of_deviance(loss: Deviance) -> Metric:
    formula = partial(_deviance, loss)
    return _regression(loss.metric_name, formula=formula, units=2 - loss.power, training_loss=loss)


def _of_quantiles(levels: tuple[float, ...]) -> Metric:
    loss = Pinball(levels=levels)
    return _regression("pinball", formula=partial(_pinball, loss), units=1, training_loss=loss)


METRICS = {
    metric.name: metric
    for metric in (
        _regression("rmse", formula=_rmse, units=1),
        _regression("mse", formula=_mse, units=2),
        _regression("mae", formula=_mae, units=1, training_loss=AbsoluteError()),
        _regression("r2", formula=_unexplained, higher_is_better=True),
        _regression("rmsle", formula=_rmsle),
        _regression("mape", formula=_mape, training_loss=AbsoluteError()),
        _of_deviance(Poisson()),
        _of_deviance(Tweedie()),
        _of_deviance(Gamma()),
        _of_quantiles((0.5,)),
        _classification("logloss", formula=_logloss),
        _classification("brier", formula=_brier),
        _classification("error", formula=_error, on_labels=True),
        _skill("accuracy", formula=_error, on_labels=True),
        _skill("balanced_accuracy", formula=_balanced_error, on_labels=True),
        _skill("f1", formula=_f1_loss, on_labels=True, needs_positive=True),
        _skill("auc", formula=partial(_ranking_loss, _auc)),
        _skill(
            "average_precision",
            formula=partial(_ranking_loss, _average_precision),
            needs_positive=True,
        ),
    )
}


def metric_named(name: str | None) -> Metric | None:
    """In any usual spelling. None for an unknown name, or for none."""
    tidy = (name or "").strip().lower().replace("-", "_")
    return METRICS.get(tidy.replace("log_loss", "logloss").removeprefix("roc_"))


def metric_of_loss(loss: Loss) -> Metric:
    return _of_quantiles(loss.quantiles) if loss.quantiles else METRICS[loss.metric_name]


def find_metric(name: str | None, target: Target) -> Metric:
    """The named metric, or the task's default, set up for this target."""
    metric = metric_named(name or ("logloss" if target.classes else "rmse"))
    if metric is None or metric.task != target.task:
        choices = ", ".join(m.name for m in METRICS.values() if m.task == target.task)
        raise UserError(f"{name!r} is not a {target.task} metric. Choose from {choices}.")
    if metric.name == "pinball" and target.quantiles:
        return _of_quantiles(target.quantiles)
    if not target.classes:
        return metric
    classes = len(target.classes)
    return replace(
        metric, training_loss=log_loss(classes), classes=classes, positive=target.positive
    )


def training_loss_name(asked: object) -> str:
    """What members minimise under this metric. Empty for the task's usual loss."""
    metric = metric_named(asked) if isinstance(asked, str) else None
    if metric is None or (metric.training_loss.is_quadratic and metric.name != "rmsle"):
        return ""
    return metric.name
