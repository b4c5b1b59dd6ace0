"""What workers run: a trial on the folds, and a final fit on every row."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..learners.export import NO_LIMIT, Footprint, export, measure
from ..learners.family import Family
from ..learners.fit import Fit, Params, Resources, geometric_checkpoints
from ..learners.onnx.trees import Tree
from ..problem.amounts import Deviance
from ..problem.problem import Problem
from ..problem.rows import Rows
from ..runtime.member import Predictor
from .clock import Deadline, Stopwatch
from .scoring import cross_validate
from .trial import Grant, Proposal, Scores

# A booster that is left rough would belie its score, so refining may go this far over its time.
REFINING_OVERTIME = 1.5
MOST_READABLE_SPLITS = 60
MOST_TOTALLED_ROWS = 200_000


class TrialResult(NamedTuple):
    scores: Scores
    footprint: Footprint | None
    seconds: float


@dataclass(frozen=True)
class Final:
    """A trial's configuration, fitted on every row."""

    member: Predictor
    footprint: Footprint
    schedule: dict[str, np.ndarray] | None
    trees: list[Tree]  # Of a booster that is small enough to read.
    total_share: float  # Under a deviance, its predictions' total over the training rows' own.
    rounds: int | None  # For a learner that stops early.


def run_trial(
    problem: Problem, family: Family, proposal: Proposal, grant: Grant, limit: Footprint
) -> TrialResult:
    stopwatch = Stopwatch()
    largest: Footprint | None = None  # Within the limit; or the first, if even that is over.

    def admit(fit: Fit) -> bool:
        nonlocal largest
        if limit == NO_LIMIT:
            return True
        measured = measure(fit.unsaved() or export(fit), fit.rows)
        # The final fit's extra rows grow more leaves, unless its splits are counted.
        growth = 1.0 if "splits" in fit.params else problem.growth**0.5
        expected = Footprint(measured.size * growth, measured.latency_ms)
        if expected.within(limit) or largest is None:
            largest = expected
        return expected.within(limit)

    params = proposal.configuration.params
    with _threads(grant.threads):
        scores = cross_validate(problem, family, params, grant, proposal.rival, admit)
    return TrialResult(scores, largest, stopwatch.elapsed)


def fit_finally(
    problem: Problem, family: Family, params: Params, rounds: int, grant: Grant
) -> Final:
    """A learner that grows by rounds stops early if time runs out."""
    deadline = Deadline(grant.seconds)
    overtime = Deadline(REFINING_OVERTIME * grant.seconds)
    if problem.sampled:
        problem.forget_splits()
    with _threads(grant.threads):
        resources = Resources(problem.seed, grant.threads, overtime.has_passed)
        fit = family.start(params, problem.rows, resources)
        checkpoints = fit.checkpoints
        if fit.stops_early:
            first = min(checkpoints[0], rounds)
            checkpoints = geometric_checkpoints(first, rounds, fit.checkpoint_ratio)
        for grown in deadline.affordable_rounds(checkpoints, fit.sound_rounds):
            fit.grow(grown)
    member = fit.unsaved() or export(fit)
    schedule = fit.schedule(grown)
    is_readable = schedule is not None and schedule["splits"].sum() <= MOST_READABLE_SPLITS
    trees = fit.trees() if is_readable else []
    return Final(
        member=member,
        footprint=measure(member, problem.rows),
        schedule=schedule,
        trees=trees,
        total_share=_total_share(member, problem.rows),
        rounds=grown if fit.stops_early else None,
    )


def _total_share(member: Predictor, rows: Rows) -> float:
    """One where totals are not to match: in time order, the future's level is what counts."""
    loss = rows.loss
    if not isinstance(loss, Deviance) or rows.timeline:
        return 1.0
    rows = rows.sample(MOST_TOTALLED_ROWS)
    weights = rows.weights
    if rows.exposures is not None:
        weights = weights * rows.exposures ** (loss.power - 1)
    predicted = member.predict(rows.inputs)[:, 0].clip(0)
    return float(weights @ predicted / (weights @ rows.y)) if rows.y.any() else 1.0


def _threads(count: int) -> AbstractContextManager:
    """Libraries take no more threads than OpenMP's and BLAS's own setting: in a worker, one."""
    return threadpool_limits(count) if count > 1 else nullcontext()
