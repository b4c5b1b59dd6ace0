"""Giving a run's candidates their decision rule, and saying when a class is never predicted."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UserError
from ..problem.problem import Problem
from ..runtime.blend import choose_classes
from ..runtime.encoding.frames import quoted
from .records import Candidate
from .thresholds import ThresholdCurve, with_decision

LEAST_FOUND_SHARE = 0.02  # Of a class's rows. With fewer found, it is as good as never predicted.


def decide(candidate: Candidate, problem: Problem, rule: dict[str, Any]) -> Candidate:
    """A candidate that cannot meet the rule keeps its own threshold, and says why."""
    scored = problem.scored
    if scored.classes != 2:
        return candidate
    positive = scored.target.positive
    curve = ThresholdCurve.of(scored.y == positive, candidate.held_out[:, positive], scored.weights)
    refusal = None
    try:
        model = with_decision(candidate.model, curve, rule)
    except UserError as error:
        model = with_decision(candidate.model, curve, {})
        refusal = str(error)
    size = candidate.size and model.size
    return replace(candidate, model=model, size=size, curve=curve, unmet_rule=refusal)


def unpredicted_class_notes(winner: Candidate, problem: Problem) -> list[str]:
    scored = problem.scored
    target = scored.target
    if not target.classes or (winner.model.decision and winner.model.decision.rule):
        return []
    chosen = choose_classes(winner.held_out, winner.model.blend.threshold, target.positive)
    found = np.bincount(chosen, minlength=scored.classes)
    rows = np.bincount(scored.y, minlength=scored.classes)
    missed = [target.classes[each] for each in np.flatnonzero(found < LEAST_FOUND_SHARE * rows)]
    if not missed:
        return []
    cure = "Use its probabilities, or give such rows more --weight."
    if scored.classes == 2:
        cure = (
            "To change that, train with --costs fn=10,fp=1, --min-recall 0.8 or --threshold, "
            "or give one of them to `flexemble register`."
        )
    return [
        f"The model all but never predicts {quoted(missed)}, as another class is likelier. {cure}"
    ]
