"""Trials, and the jobs that workers run for them."""

import json
from contextlib import nullcontext
from dataclasses import dataclass, field
from time import monotonic
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from ..evaluation.fit import Cost, Fit, Learner, Params, geometric_checkpoints
from ..evaluation.saving import export, measure
from ..evaluation.scoring import Scores, cross_validate, rounds_in_time
from ..problem.problem import Problem
from ..runtime.member import Predictor

REFINING_GRACE = 0.5  # Of a final fit's time. A booster that is left rough would belie its score.


@dataclass(frozen=True)
class Recipe:
    family: str
    params: Params
    point: tuple[float, ...] = ()  # Where an optimiser found it.
    rival: tuple[float, ...] = ()  # Fold losses to keep up with, or be dropped.

    @property
    def key(self) -> str:
        return json.dumps([self.family, self.params], sort_keys=True, default=repr)


@dataclass
class Trial:
    number: int
    stage: str
    recipe: Recipe
    scores: Scores = field(default_factory=lambda: Scores(np.inf))
    cost: Cost | None = None  # Estimated for the final fit, and only where there are limits.
    seconds: float = 0.0
    finished_at: float = 0.0
    status: str = "failed"
    error: str | None = None

    @property
    def loss(self) -> float:
        return self.scores.loss


@dataclass(frozen=True)
class Final:
    """A trial's recipe, fitted on every row."""

    member: Predictor
    cost: Cost
    rounds: int


class Strategy(Protocol):
    def ask(self) -> Recipe | None:
        """The next thing to try; None if there is nothing until more results are told."""

    def tell(self, trial: Trial) -> None:
        """Also told of trials from before a resume, which it never asked for."""


def run_trial(
    problem: Problem, learner: Learner, recipe: Recipe, seconds: float, insist: bool, limit: Cost
) -> tuple[Scores, Cost | None, float]:
    """A recipe's scores, its cost if there is a limit, and the seconds it took."""
    started = monotonic()
    costs: list[Cost] = []

    def admit(fit: Fit) -> bool:
        if limit == Cost():
            return True
        cost = measure(fit.unsaved() or export(fit), fit.rows.features)
        # More rows grow more leaves.
        cost = Cost(cost.size * problem.growth**0.5, cost.latency_ms)
        if cost.within(limit) or not costs:
            costs.append(cost)
        return cost.within(limit)

    scores = cross_validate(problem, learner, recipe.params, seconds, recipe.rival, admit, insist)
    return scores, costs[-1] if costs else None, monotonic() - started


def fit_finally(
    problem: Problem, learner: Learner, params: Params, rounds: int, seconds: float, threads: int
) -> Final:
    """Fit on every row. A learner that grows by rounds stops early if time runs out."""
    deadline = monotonic() + seconds
    if problem.sampled:
        problem.forget_splits()
    fit = learner(params, problem.rows, problem.seed)
    fit.threads, fit.deadline = threads, deadline + REFINING_GRACE * seconds
    # XGBoost takes no more threads than OpenMP's own setting, which in a worker is one.
    with threadpool_limits(threads, "openmp") if threads > 1 else nullcontext():
        rounds = _grow_until(fit, rounds, deadline)
    member = fit.unsaved() or export(fit)
    return Final(member, measure(member, problem.rows.features), rounds)


def _grow_until(fit: Fit, most: int, deadline: float) -> int:
    if len(fit.checkpoints) == 1:
        fit.grow(fit.checkpoints[0])
        return fit.checkpoints[0]
    grown, pace = 0, 0.0
    for checkpoint in geometric_checkpoints(min(fit.checkpoints[0], most), most, fit.step_ratio):
        started, rounds = monotonic(), rounds_in_time(grown, checkpoint, pace, deadline)
        if rounds == grown:
            break
        fit.grow(rounds)
        grown, pace = rounds, (monotonic() - started) / (rounds - grown)
    return grown
