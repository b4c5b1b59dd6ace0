"""Out-of-fold predictions: the one way in which any configuration is scored."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..learners.around_mean import find_distances
from ..learners.family import Family
from ..learners.fit import Fit, Params, Resources
from ..learners.root import corrected, mean_correction
from ..problem.problem import Problem
from .clock import Deadline
from .trial import Grant, Scores

# The share of the loss that a checkpoint must gain: a little, and more for each tree that it adds,
# since trees cost time in training and in every prediction.
LEAST_GAIN = 3e-4
LEAST_GAIN_PER_TREE = 2e-5
MOST_REQUIRED_GAIN = 0.03
USUAL_SOUND_ROUNDS = 60  # Those of a learning rate of 0.05.
UNLIMITED = Grant()


def cross_validate(
    problem: Problem,
    family: Family,
    params: Params,
    grant: Grant = UNLIMITED,
    rival: Sequence[float] = (),
    admit: Callable[[Fit], bool] = lambda fit: True,
) -> Scores:
    """Score a configuration, giving up when its time is up or it trails `rival`'s fold losses.

    `admit` is shown the first fold's model as it grows, and stops the growth by refusing it.
    """
    deadline = Deadline(grant.seconds)
    timeout = Deadline(grant.timeout)
    resources = Resources(problem.seed, grant.threads)
    fits = [family.start(params, train, resources) for train, _ in problem.splits]
    power = family.power(params)
    if fits[0].stops_early:
        checkpoints = fits[0].checkpoints
        if "final_rounds" in params:
            checkpoints = [problem.fold_rounds(params["final_rounds"])]
        scores = _grow_in_step(problem, fits, checkpoints, grant, deadline, timeout, admit)
    else:
        scores = _grow_in_turn(problem, fits, grant, deadline, rival, admit)
    if scores.outputs is None:
        return scores
    outputs = scores.outputs
    if problem.rows.loss.quantiles and family.learns_mean(params, problem.rows):
        distances, outputs = find_distances(problem.scored, outputs)
        scores = replace(scores, distances=distances)
    if power != 1 and problem.rows.loss.predicts_mean:
        factor = mean_correction(problem.scored, outputs, power)
        outputs = corrected(outputs, factor, problem.rows.target)
        scores = replace(scores, mean_correction=factor)
    return _with_losses(problem, scores, outputs)


def _grow_in_turn(
    problem: Problem,
    fits: list[Fit],
    grant: Grant,
    deadline: Deadline,
    rival: Sequence[float],
    admit: Callable[[Fit], bool],
) -> Scores:
    rounds = fits[0].checkpoints[0]
    parts: list[np.ndarray] = []
    for _, valid in problem.splits:
        fit = fits.pop(0)  # So that each is freed before the next is grown.
        fit.grow(rounds)
        if not parts:
            admit(fit)
        parts.append(fit.predict(valid))
        if not fits:
            break
        if not grant.must_finish and deadline.will_be_missed(len(parts) / len(problem.folds)):
            return Scores()
        if rival and (dropped := _if_trailing(problem, np.concatenate(parts), rival)):
            return dropped
    return Scores(outputs=np.concatenate(parts), rounds=rounds)


def _if_trailing(problem: Problem, outputs: np.ndarray, rival: Sequence[float]) -> Scores | None:
    losses = problem.fold_losses(outputs, problem.best_threshold(outputs))
    ratio = sum(losses) / max(sum(rival[: len(losses)]), 1e-12)
    # The lead that later folds could still overturn shrinks as more rows are scored.
    if ratio > 1 + 2 / np.sqrt(len(outputs)):
        return Scores(ratio * float(np.mean(rival)), losses)
    return None


class _EarlyStopping:
    """Stops each block of scored rows where the *other* rows say that it should.

    Stopping on a fold's own rows would flatter its score. A block is a fold, or half of a lone one.
    Each has a judge, a weighting of all rows but its own. The final fit's judge sees all.
    """

    def __init__(self, problem: Problem, fit: Fit) -> None:
        self._problem = problem
        self._patience = fit.patience
        # A slow learner is only worth its time if it may have more trees.
        slowness = max(fit.sound_rounds / USUAL_SOUND_ROUNDS, 1)
        self._gain_per_tree = LEAST_GAIN_PER_TREE / slowness**2
        self._blocks = problem.fold_slices
        if len(self._blocks) == 1:
            middle = len(problem.scored) // 2
            self._blocks = [slice(0, middle), slice(middle, None)]
        self._judges = np.tile(problem.scored.weights, (len(self._blocks) + 1, 1))
        for judge, block in zip(self._judges, self._blocks, strict=False):
            judge[block] = 0
        self._best_losses = np.full(len(self._judges), np.inf)
        self._misses = np.zeros(len(self._judges))
        self.outputs = np.empty(0)  # Each block's, from the round at which it stopped.
        self.grown_rounds = 0
        self.best_rounds = 0

    @property
    def has_stopped(self) -> bool:
        return bool(self._misses.min() >= self._patience)

    def judge(self, rounds: int, outputs: np.ndarray) -> None:
        scored = self._problem.scored
        added_trees = (rounds - self.grown_rounds) * scored.loss.margin_count
        required = min(LEAST_GAIN + self._gain_per_tree * added_trees, MOST_REQUIRED_GAIN)
        losses = self._problem.smooth_metric.losses(scored.y, outputs, self._judges)
        gained = (losses < self._best_losses * (1 - required)) & (self._misses < self._patience)
        self._best_losses = np.where(gained, losses, self._best_losses)
        self._misses = np.where(gained, 0, self._misses + 1)
        if not self.grown_rounds:
            self.outputs = outputs
        for has_gained, block in zip(gained, self._blocks, strict=False):
            if has_gained:
                self.outputs[block] = outputs[block]
        if gained[-1]:
            self.best_rounds = rounds
        self.grown_rounds = rounds


def _grow_in_step(
    problem: Problem,
    fits: list[Fit],
    checkpoints: Sequence[int],
    grant: Grant,
    deadline: Deadline,
    timeout: Deadline,
    admit: Callable[[Fit], bool],
) -> Scores:
    first = fits[0]
    stopping = _EarlyStopping(problem, first)
    ran_out_of_time = False
    least = first.sound_rounds if grant.must_finish else 0
    for rounds in deadline.affordable_rounds(checkpoints, least):
        step_timeout = Deadline(timeout.seconds_left)
        for done, fit in enumerate(fits, 1):
            fit.grow(rounds)
            # Better to give up than be killed, after which a worker takes seconds to start again.
            if not stopping.grown_rounds and step_timeout.will_be_missed(done / len(fits)):
                return Scores()
        if not admit(first) and stopping.grown_rounds:
            break
        parts = [fit.predict(valid) for fit, (_, valid) in zip(fits, problem.splits, strict=True)]
        stopping.judge(rounds, np.concatenate(parts))
        if stopping.has_stopped:
            break
    else:
        ran_out_of_time = stopping.grown_rounds < checkpoints[-1]
    return Scores(
        outputs=stopping.outputs,
        rounds=stopping.best_rounds,
        useful_share=stopping.best_rounds / stopping.grown_rounds,
        unfinished=ran_out_of_time and stopping.best_rounds == stopping.grown_rounds,
    )


def _with_losses(problem: Problem, scores: Scores, outputs: np.ndarray) -> Scores:
    outputs = outputs.astype(np.float32)
    if not np.isfinite(outputs).all():
        raise ArithmeticError("its predictions are not finite")
    threshold = problem.best_threshold(outputs)
    return replace(
        scores,
        loss=problem.loss(outputs, threshold),
        fold_losses=problem.fold_losses(outputs, threshold),
        outputs=outputs,
    )
