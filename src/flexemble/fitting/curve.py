"""The learning curve: what a final fit gains from having more rows than the folds' fits had.

One member is scored again on half of each fold's training rows, and a curve through the two points
is followed on to the whole table.
"""

from functools import partial
from time import monotonic

import numpy as np

from ..evaluation.fit import Learner, Params
from ..problem.problem import Problem, Rows, scaled_rounds
from ..search.loop import Search
from ..search.trial import Trial
from ..search.workers import JobError

# With fewer rows the slope is lost in noise. With more, it is too slight to be worth the time.
ROWS = range(100, 10_001)
TIME_SHARE = 0.5  # Of the member's trial.


def curve_seconds(search: Search, trial: Trial) -> float:
    """The time to measure this trial's curve, or zero if it is not to be measured."""
    rows = len(search.problem.rows)
    # Only shuffled folds score every row. In time order, more rows are also older ones.
    measurable = len(search.problem.scored) == rows and rows in ROWS
    # A member that is held back by a limit, or by a cap on its rows, may gain nothing.
    free = trial.stage == "members" and not trial.cost
    if measurable and free and trial.recipe.params.get("rows", rows) >= rows:
        return TIME_SHARE * trial.seconds * trial.scores.useful_share
    return 0


class Curve:
    """Starts measuring at once, if there is time before `deadline`."""

    def __init__(self, search: Search, trial: Trial, deadline: float) -> None:
        self._problem, self._whole, self._future = search.problem, trial.scores.outputs, None
        self.seconds = 0.0  # Of one worker's time.
        needed = curve_seconds(search, trial)
        if 0 < needed < deadline - monotonic() and not search.interrupted:
            job = partial(
                outputs_from_half,
                learner=search.learners[trial.recipe.family],
                params=trial.recipe.params,
                rounds=trial.scores.rounds,
            )
            patient = deadline == np.inf  # Counted trials must repeat, however busy the machine.
            timeout = search.trial_timeout if patient else trial.seconds + 2
            self._future, self.seconds = search.workers.submit(job, timeout), needed

    def gain(self, loss: float, weightings: np.ndarray) -> float:
        """By how much to lower `loss`. `weightings` are the table's, and then its resamples'."""
        problem = self._problem
        if self._future is None or self._whole is None:
            return 0
        try:
            outputs = self._future.result(), self._whole
        except JobError:  # The score is then cautious.
            return 0
        y, metric = problem.scored.y, problem.metric
        half, whole = (
            metric.losses(y, each, weightings, metric.best_threshold(y, each, weightings[0]))
            for each in outputs
        )
        # Skill grows no faster than the rows do, so a model that shows none is granted none.
        most = max(problem.baseline_loss - loss, 0) * (problem.growth - 1)
        return min(loss * share_gained(trusted_slope(half, whole), problem.growth), most)


def outputs_from_half(
    problem: Problem, learner: Learner, params: Params, rounds: int
) -> np.ndarray:
    parts = []
    for train, valid in problem.splits:
        fit = learner(params, halved(train, problem.seed), problem.seed)
        fit.grow(scaled_rounds(rounds, 0.5) if len(fit.checkpoints) > 1 else rounds)
        parts.append(fit.predict(valid))
    return np.concatenate(parts)


def halved(rows: Rows, seed: int) -> Rows:
    """Every second row in the target's order, and so at least one of each class."""
    order = np.lexsort((np.random.default_rng(seed).random(len(rows)), rows.y))
    runs = np.split(order, np.flatnonzero(np.diff(rows.y[order])) + 1) if rows.classes else [order]
    return rows.take(np.sort(np.concatenate([run[::2] for run in runs])))


def share_gained(slope: float, growth: float) -> float:
    """With `growth` times the rows, of a loss that is 2 ** `slope` times greater on half of them.

    The curve is floor + c / rows; or a power of the rows, where that floor would be negative.
    """
    return min((2**slope - 1) * (1 - 1 / growth), 1 - growth**-slope)


def trusted_slope(half: np.ndarray, whole: np.ndarray) -> float:
    """The power by which the loss falls, shrunk to zero as resamples disagree about it."""
    if not (half[0] > whole[0] > 0 and len(half) > 2):
        return 0
    slope = np.log2(half[0] / whole[0])
    doubt = np.std(half / half[0] - whole / whole[0]) / np.log(2)
    return float(max(slope - doubt**2 / slope, 0))
