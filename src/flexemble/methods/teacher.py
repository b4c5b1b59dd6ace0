"""A small weighted ensemble that labels made-up rows for a booster to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..learners.families import built_in_families
from ..learners.family import Family, Workload
from ..learners.features.neighbours import near_rows
from ..learners.features.views import dense_view
from ..learners.fit import Params, Resources
from ..problem.folds import shuffled_folds
from ..problem.links import Log
from ..problem.problem import Problem
from ..problem.rows import DistillationSet, Rows
from ..runtime.blend import Blend
from ..search.clock import Deadline
from ..search.scoring import cross_validate
from ..search.trial import Grant
from ..selection.calibration import best_temperature
from ..selection.weights import WeightSolver

TEACHERS = ("lightgbm", "network", "kernel")  # Strong, quick, and unlike each other.
RATE_MULTIPLIER = 2  # There is a teacher for every fold, so each must be quick.
HOLD_OUT_PARTS = 4
# Of the time, what scoring may take in all and for one member. Fitting and labelling take the rest.
SCORING_SHARE = 0.45
MEMBER_SHARE = 1 / 8
RIDGE_ROWS = 20  # The pull towards equal weights.
LEAST_WEIGHT = 0.1  # A lighter member is not worth its fit.
NEIGHBOURS = 12
LEAST_CONTINUOUS_VALUES = 21


@dataclass(frozen=True)
class Teacher:
    family: Family
    params: Params
    rounds: int
    weight: float


@dataclass(frozen=True)
class _Member:
    family: Family
    params: Params
    rounds: int
    held_out: np.ndarray


def teach(
    problem: Problem,
    fold: int | None,
    count: int,
    seconds: float,
    teachers: Sequence[Teacher] = (),
) -> DistillationSet:
    """From one fold's training rows alone or, with no fold, from all rows.

    Without `teachers`, a few are chosen and weighted on a part of those rows.
    """
    positions = np.arange(len(problem.rows)) if fold is None else problem.folds[fold].train
    rows = problem.rows.take(positions)
    temperature = 1.0
    if not teachers:
        clusters = problem.clusters[positions]
        hold_out = shuffled_folds(rows.y, clusters, HOLD_OUT_PARTS, problem.seed, most=1)
        inner = Problem(rows, tuple(hold_out), clusters, problem.smooth_metric, problem.seed)
        teachers, temperature = _choose_teachers(inner, seconds)

    made_up = make_up_rows(rows, count, problem.seed)
    outputs = []
    for teacher in teachers:
        fit = teacher.family.start(teacher.params, rows, Resources(problem.seed))
        fit.grow(teacher.rounds)
        outputs.append(fit.predict(made_up))
    weights = np.array([teacher.weight for teacher in teachers])
    blend = Blend(tuple(weights / weights.sum()), temperature=temperature)
    made_up_outputs = blend.apply(outputs)
    if rows.target.form == "positive":
        made_up_outputs = made_up_outputs.clip(Log.LEAST)
    return DistillationSet(made_up.features, made_up_outputs.astype(np.float32))


def _choose_teachers(problem: Problem, seconds: float) -> tuple[list[Teacher], float]:
    """And the temperature of their blend."""
    members = _scored_members(problem, seconds)
    blend = _blend(problem, [member.held_out for member in members])
    teachers = [
        Teacher(member.family, member.params, problem.final_rounds(member.rounds), weight)
        for member, weight in zip(members, blend.weights, strict=True)
        if weight
    ]
    return teachers, blend.temperature


def _scored_members(problem: Problem, seconds: float) -> list[_Member]:
    deadline = Deadline(SCORING_SHARE * seconds)
    families = built_in_families()
    members: list[_Member] = []
    for family in (families[name] for name in TEACHERS):
        ranked = family.first_configurations(Workload(problem.rows, RATE_MULTIPLIER))
        if not ranked or family.obstacle() or (members and deadline.has_passed()):
            continue
        params = ranked[min(ranked)]
        scores = cross_validate(problem, family, params, Grant(MEMBER_SHARE * seconds))
        assert scores.outputs is not None  # One fold is always finished.
        members.append(_Member(family, params, scores.rounds, scores.outputs))
    return members


def _blend(problem: Problem, held_out: list[np.ndarray]) -> Blend:
    scored = problem.scored
    ridge = np.eye(len(held_out)) * RIDGE_ROWS / len(scored)
    solver = WeightSolver(scored.y, held_out, scored.loss)
    weights = solver.solve(np.arange(len(held_out)), scored.weights, ridge)
    weights[weights <= LEAST_WEIGHT] = 0
    blend = Blend(tuple(weights / weights.sum()))
    if not scored.classes:
        return blend
    temperature = best_temperature(scored.y, blend.apply(held_out), scored.weights)
    return replace(blend, temperature=temperature)


def make_up_rows(rows: Rows, count: int, seed: int) -> Rows:
    """Rows whose cells come from, or lie between, those of two near neighbours."""
    rng = np.random.default_rng(seed)
    anchors, near = near_rows(dense_view(rows, "robust").training, count, NEIGHBOURS, rng)
    picks = np.resize(np.arange(len(anchors)), count)
    made_up = rows.take(anchors[picks])
    own = made_up.features
    other = rows.features[near[picks, rng.integers(near.shape[1], size=count)]]
    between = own + (other - own) * rng.random(own.shape, dtype=np.float32)
    swapped = np.where(rng.random(own.shape) < 0.5, other, own)
    # Values between those of a coarse column never occur, so would only mislead the splits.
    distinct = np.array([len(np.unique(column)) for column in rows.features.T])
    is_continuous = (distinct >= LEAST_CONTINUOUS_VALUES) & (np.array(rows.levels) == 0)
    is_mixed = is_continuous & ~np.isnan(between) & (rng.random(own.shape) < 0.5)
    return replace(made_up, features=np.where(is_mixed, between, swapped))
