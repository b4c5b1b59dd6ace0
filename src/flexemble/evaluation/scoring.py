"""Out-of-fold predictions: the one way in which any configuration is scored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from ..problem.problem import Problem
from .fit import Fit, Learner, Params

# The share of the loss that a checkpoint must gain: a little, and more for each tree it adds.
MIN_GAIN, MIN_GAIN_PER_TREE, MOST_MIN_GAIN = 3e-4, 2e-5, 0.03


@dataclass(frozen=True)
class Scores:
    """If `outputs` is None the trial was cut short, and `loss` is a guess for optimisers only."""

    loss: float
    fold_losses: tuple[float, ...] = ()
    outputs: np.ndarray | None = None
    rounds: int = 1
    useful_share: float = 1.0  # Of the time spent, what growing to `rounds` took.
    unfinished: bool = False  # It was still gaining when its time ran out.


def cross_validate(
    problem: Problem,
    learner: Learner,
    params: Params,
    seconds: float = np.inf,
    rival: tuple[float, ...] = (),
    admit: Callable[[Fit], bool] = lambda fit: True,
    insist: bool = False,
) -> Scores:
    """Score a configuration, giving up when `seconds` pass or it trails `rival`'s fold losses.

    `admit` is shown the first fold's model as it grows, and stops the growth by refusing it.
    With `insist`, time may end the growth early, but every fold is scored.
    """
    deadline = monotonic() + seconds
    fits = [learner(params, train, problem.seed) for train, _ in problem.splits]
    if len(fits[0].checkpoints) > 1:
        return _grow_in_step(problem, fits, deadline, admit)
    started, rounds = monotonic(), fits[0].checkpoints[0]
    parts: list[np.ndarray] = []
    for _, valid in problem.splits:
        fit = fits.pop(0)
        fit.grow(rounds)
        if not parts:
            admit(fit)
        parts.append(fit.predict(valid))
        if not fits:
            break
        projected = started + (monotonic() - started) * len(problem.folds) / len(parts)
        if projected > deadline and not insist:
            return Scores(np.inf)
        if rival:
            losses = problem.fold_losses(np.concatenate(parts))
            ratio = sum(losses) / max(sum(rival[: len(losses)]), 1e-12)
            # The lead that later folds could still overturn shrinks as they are scored.
            if ratio > 1 + 2 / np.sqrt(sum(map(len, parts))):
                return Scores(ratio * float(np.mean(rival)), losses)
    return _complete(problem, np.concatenate(parts), rounds)


def _grow_in_step(
    problem: Problem, fits: list[Fit], deadline: float, admit: Callable[[Fit], bool]
) -> Scores:
    """Grow all folds together. Each fold stops where the *other* folds' rows say it should."""
    scored, blocks = problem.scored, problem.fold_slices
    if len(blocks) == 1:
        blocks = [slice(0, len(scored) // 2), slice(len(scored) // 2, None)]
    # A judge per block, which sees every row but the block's, and a last one for the final fit.
    judges = np.tile(scored.weights, (len(blocks) + 1, 1))
    for judge, block in zip(judges, blocks, strict=False):
        judge[block] = 0
    best, misses = np.full(len(judges), np.inf), np.zeros(len(judges))
    kept: np.ndarray | None = None
    chosen = grown = 0
    pace, unfinished = 0.0, False
    for checkpoint in fits[0].checkpoints:
        started, previous = monotonic(), grown
        rounds = rounds_in_time(previous, checkpoint, pace, deadline)
        if rounds == previous:
            unfinished = chosen == grown
            break
        for fit in fits:
            fit.grow(rounds)
        if not admit(fits[0]) and kept is not None:
            break
        pairs = zip(fits, problem.splits, strict=True)
        outputs = np.concatenate([fit.predict(valid) for fit, (_, valid) in pairs])
        pace, grown = (monotonic() - started) / (rounds - previous), rounds
        losses = problem.smooth_metric.losses(scored.y, outputs, judges)
        worthwhile = MIN_GAIN + MIN_GAIN_PER_TREE * (rounds - previous) * scored.margins
        gains = (losses < best * (1 - min(worthwhile, MOST_MIN_GAIN))) & (misses < fits[0].patience)
        best, misses = np.where(gains, losses, best), np.where(gains, 0, misses + 1)
        kept = outputs if kept is None else kept
        for gain, block in zip(gains, blocks, strict=False):
            if gain:
                kept[block] = outputs[block]
        chosen = rounds if gains[-1] else chosen
        if misses.min() >= fits[0].patience:
            break
    assert kept is not None
    scores = _complete(problem, kept, chosen)
    return replace(scores, useful_share=chosen / grown, unfinished=unfinished)


def rounds_in_time(grown: int, wanted: int, pace: float, deadline: float) -> int:
    """How far to grow next at `pace` seconds a round; no further if only a few would fit."""
    possible = grown + (deadline - monotonic()) / pace if pace else np.inf
    if possible >= wanted:
        return wanted
    return int(possible) if int(possible) > grown * 1.05 else grown


def _complete(problem: Problem, outputs: np.ndarray, rounds: int) -> Scores:
    outputs = outputs.astype(np.float32)
    if not np.isfinite(outputs).all():
        raise ArithmeticError("its predictions are not finite")
    return Scores(problem.loss(outputs), problem.fold_losses(outputs), outputs, rounds)
