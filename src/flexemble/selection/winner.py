"""Which candidate is registered.

The best of several scores is often only the luckiest. So the method's own candidate wins, unless
another is shown to be better, or as good and much smaller, on the same rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..learners.export import Footprint
from ..problem.problem import Problem
from .estimate import resample
from .records import Candidate

# Its weights may be negative, so on rows unlike the training ones it can be far off.
ONLY_FOR_COMPARISON = "stacked"
BETTER_ERRORS = 2.5  # Standard errors of a gain. More than two, since several candidates try.
NEGLIGIBLE_SHARE = 0.005  # Of the loss.
MUCH_SMALLER = 3


@dataclass(frozen=True)
class Ranking:
    candidates: tuple[Candidate, ...]  # The winner, then by score, with any over a limit last.
    rule: str  # Why it won, in a sentence.


def rank(
    candidates: Sequence[Candidate], problem: Problem, limit: Footprint, is_asked_for: bool
) -> Ranking:
    """The first candidate is the method's own. `is_asked_for` says that the user named it."""
    by_score = sorted(candidates, key=lambda candidate: problem.metric.as_loss(candidate.score))
    own = candidates[0]
    allowed = [
        candidate
        for candidate in by_score
        if candidate.within_limits and candidate.name != ONLY_FOR_COMPARISON
    ]
    if not allowed:
        raise _nothing_fits([c for c in by_score if not c.within_limits] or by_score, limit)
    if not own.within_limits:
        winner, rule = allowed[0], f"it scores best within the limits, which {own.name} is over"
    elif is_asked_for:
        winner, rule = own, "it is the method that was asked for"
    else:
        winner, rule = _own_unless_beaten(own, allowed, problem)
    others = [candidate for candidate in by_score if candidate is not winner]
    others.sort(key=lambda candidate: not candidate.within_limits)
    return Ranking((winner, *others), f"The winner is {winner.name}: {rule}.")


def _own_unless_beaten(
    own: Candidate, allowed: list[Candidate], problem: Problem
) -> tuple[Candidate, str]:
    rivals = [candidate for candidate in allowed if candidate is not own]
    if not rivals:
        return own, "it is the only candidate"
    weightings = resample(problem)
    own_losses = _resampled_losses(own, problem, weightings)
    as_good = []
    for rival in rivals:
        # As shares of the loss: the gain by the scores, and its error on the same resampled rows.
        own_loss = problem.metric.as_loss(own.score) or 1.0
        gain = (problem.metric.as_loss(own.score) - problem.metric.as_loss(rival.score)) / own_loss
        differences = own_losses - _resampled_losses(rival, problem, weightings)
        error = differences.std() / own_loss if len(weightings) > 2 else np.inf
        if gain > max(BETTER_ERRORS * error, NEGLIGIBLE_SHARE):
            return rival, f"its loss is {gain:.1%} below {own.name}'s, which is beyond chance"
        if gain - error > -NEGLIGIBLE_SHARE and MUCH_SMALLER * rival.size < own.size:
            as_good.append(rival)
    if as_good:
        smallest = min(as_good, key=lambda candidate: candidate.size)
        times = own.size / smallest.size
        return smallest, f"it is as good as {own.name}, and {times:.0f} times smaller"
    return own, "no other is better beyond chance, or as good and much smaller"


def _resampled_losses(candidate: Candidate, problem: Problem, weightings: np.ndarray) -> np.ndarray:
    """In the units of the scores."""
    outputs = problem.standardised(candidate.held_out)
    threshold = candidate.model.blend.threshold
    losses = problem.metric.losses(problem.scored.y, outputs, weightings, threshold)
    return np.array([problem.score(loss) for loss in losses])


def _nothing_fits(candidates: Sequence[Candidate], limit: Footprint) -> UserError:
    nearest = min(candidates, key=lambda c: Footprint(c.size, c.latency_ms).times(limit))
    return UserError(
        f"No model meets the limits. The nearest is {nearest.name}, at {nearest.size:,} "
        f"bytes and {nearest.latency_ms:.3f} ms a row. Raise max_size or max_latency_ms."
    )
