"""Choosing a threshold by a user's rule, on a summary of held-out rows that a run can keep."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..errors import UserError
from ..problem.metrics import Metric
from ..runtime.decision import Decision
from ..runtime.model import Model

LEAST_STEP_ROWS = 10  # With fewer, a step's count would give single rows' classes away.
STEP_RATIO = 1.01  # Steps grow by this much from either end, where rules mostly cut.
# The cut that just meets a target is often a lucky one, so it must clear it by so many errors.
MARGIN_ERRORS = 0.4
BETTER_ERRORS = 2.5  # By which a cut must be cheaper than the one that the costs imply.


@dataclass(frozen=True)
class ThresholdCurve:
    """At each cut, from the highest: the weight of positive and negative rows from there up.

    Weights have a mean of one, and the last cut is zero.
    """

    cuts: list[float]
    hits: list[float]
    alarms: list[float]

    @classmethod
    def of(cls, is_positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> Self:
        order = np.argsort(-probabilities, kind="stable")
        ranked = probabilities[order]
        weights = weights[order] / weights.mean()
        hits = np.cumsum(weights * is_positive[order])
        alarms = np.cumsum(weights) - hits
        counts: list[int] = []
        for count in (np.flatnonzero(np.diff(ranked)) + 1).tolist():
            step = count - (counts[-1] if counts else 0)
            from_end = min(count, len(ranked) - count)
            if min(step, from_end) >= max(LEAST_STEP_ROWS, (STEP_RATIO - 1) * from_end):
                counts.append(count)
        cuts = [float(ranked[count - 1] + ranked[count]) / 2 for count in counts]
        last = np.array([*counts, len(ranked)]) - 1
        return cls([*cuts, 0.0], hits[last].round(3).tolist(), alarms[last].round(3).tolist())

    @property
    def flagged(self) -> np.ndarray:
        return np.add(self.hits, self.alarms)

    @property
    def precisions(self) -> np.ndarray:
        return self.hits / self.flagged

    @property
    def recalls(self) -> np.ndarray:
        return np.divide(self.hits, max(self.hits[-1], 1e-300))

    def mirrored(self) -> ThresholdCurve:
        """For the other class."""
        return ThresholdCurve(
            cuts=[*(1 - cut for cut in self.cuts[-2::-1]), 0.0],
            hits=[self.alarms[-1] - alarms for alarms in (*self.alarms[-2::-1], 0)],
            alarms=[self.hits[-1] - hits for hits in (*self.hits[-2::-1], 0)],
        )

    def decide(self, rule: dict[str, Any], usual: float) -> Decision:
        """`usual` is the threshold without a rule. Raises UserError if no cut meets the rule."""
        threshold = rule.get("threshold", usual)
        if "costs" in rule:
            threshold = self._cheapest(**rule["costs"])
        elif "min_precision" in rule:
            threshold = self._with_precision(rule["min_precision"])
        elif "min_recall" in rule:
            is_met = self.recalls - _margins(self.recalls, self.hits[-1]) >= rule["min_recall"]
            threshold = self.cuts[int(is_met.argmax())]
        hits, alarms = self._at(threshold)
        rows = self.flagged[-1]
        cost = None
        if costs := rule.get("costs"):
            cost = float(costs["fn"] * (self.hits[-1] - hits) + costs["fp"] * alarms) / rows
        return Decision(
            rule=rule,
            threshold=float(threshold),
            precision=hits / (hits + alarms) if hits + alarms else None,
            recall=hits / max(self.hits[-1], 1e-300),
            flagged=(hits + alarms) / rows,
            cost=cost,
        )

    def _at(self, threshold: float) -> tuple[float, float]:
        """Hits and alarms, interpolated between cuts."""
        cuts = [*self.cuts[::-1], 1.0]
        hits, alarms = (np.interp(threshold, cuts, [*c[::-1], 0]) for c in (self.hits, self.alarms))
        return float(hits), float(alarms)

    def _cheapest(self, fn: float, fp: float) -> float:
        """Calibrated probabilities imply a threshold, and rows must show another to be better."""
        implied = fp / (fp + fn)
        hits, alarms = self._at(implied)
        more_hits = np.subtract(self.hits, hits)
        more_alarms = np.subtract(self.alarms, alarms)
        savings = fn * more_hits - fp * more_alarms
        # At the implied threshold, each row's saving has the variance fn × fp. The counts' own
        # variance would trust a short stretch that happens to hold no positive row.
        errors = np.sqrt(fn * fp * np.abs(more_hits + more_alarms))
        best = int(savings.argmax())
        return self.cuts[best] if savings[best] > BETTER_ERRORS * errors[best] else implied

    def _with_precision(self, wanted: float) -> float:
        precisions = self.precisions
        if precisions.max() < wanted:
            raise UserError(
                f"No threshold reaches a precision of {wanted:g} on held-out rows. "
                f"The best is {np.floor(100 * precisions.max()) / 100:g}."
            )
        cautious = precisions - _margins(precisions, self.flagged)
        met = np.flatnonzero(cautious >= wanted)
        if not len(met):
            met = np.array([np.where(precisions >= wanted, cautious, -1).argmax()])
        return self.cuts[met[-1]]


def _margins(shares: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
    return MARGIN_ERRORS * np.sqrt(shares * (1 - shares).clip(0) / np.maximum(rows, 1))


def check_rule(rule: dict[str, Any], metric: Metric) -> None:
    for name in rule:
        if metric.classes != 2:
            raise UserError(f"{name} needs a target of two classes.")
        if metric.on_labels:
            raise UserError(
                f"Both {name} and the metric {metric.name} set the threshold. Give one."
            )


def with_decision(model: Model, curve: ThresholdCurve | None, rule: dict[str, Any]) -> Model:
    """The same members under this rule, or under none with their own threshold described."""
    if curve is not None:
        decision = curve.decide(
            rule, 0.5 if model.blend.threshold is None else model.blend.threshold
        )
    elif "threshold" in rule:
        decision = Decision(rule, rule["threshold"])
    else:
        raise UserError(
            "This run is of release 0.1.0, which kept nothing to choose a threshold by. "
            "Give threshold itself, or refit the model."
        )
    blend = replace(model.blend, threshold=decision.threshold) if rule else model.blend
    return replace(model, blend=blend, decision=decision)
