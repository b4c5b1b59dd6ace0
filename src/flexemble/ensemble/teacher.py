"""A small weighted ensemble that labels made-up rows for a booster to learn from."""

from functools import partial
from time import monotonic

import numpy as np

from ..evaluation.fit import Learner, Params
from ..evaluation.scoring import Scores, cross_validate
from ..problem.folds import shuffled_folds
from ..problem.problem import Lesson, Problem, Rows
from ..runtime.blend import Blend
from .learners import start_fit
from .members.neighbours import near_rows
from .members.views import dense_view
from .portfolio import Portfolio
from .weights import Blendable, best_sharpness

TEACHERS = ("lightgbm", "network", "kernel")


def teach(problem: Problem, fold: int | None, count: int, seconds: float) -> Lesson:
    """A lesson from one fold's training rows alone, or, with no fold, from all rows."""
    deadline = monotonic() + seconds
    positions = np.arange(len(problem.rows)) if fold is None else problem.folds[fold].train
    rows, clusters = problem.rows.take(positions), problem.clusters[positions]
    folds = shuffled_folds(rows.y, clusters, 4, problem.seed, 1)
    inner = Problem(rows, tuple(folds), clusters, problem.smooth_metric, problem.seed)
    first = {recipe.family: recipe for recipe in reversed(Portfolio(inner, haste=2).recipes())}
    scored: list[tuple[Learner, Params, Scores]] = []
    for recipe in (first[family] for family in TEACHERS if family in first):
        if not scored or deadline - monotonic() >= seconds * 0.55:
            learner: Learner = partial(start_fit, recipe.family)
            scored.append(
                (learner, recipe.params, cross_validate(inner, learner, recipe.params, seconds / 8))
            )

    held_out = [scores.outputs for *_, scores in scored if scores.outputs is not None]
    y, row_weights = inner.scored.y, inner.scored.weights
    blendable = Blendable(y, held_out, inner.metric.name)
    ridge = np.eye(len(scored)) * 20 / len(y)
    weights = blendable.solve(np.arange(len(scored)), row_weights, ridge)
    weights = np.where(weights > 0.1, weights, 0) / weights[weights > 0.1].sum()
    blend = Blend(tuple(weights))
    if rows.classes:
        blend = Blend(blend.weights, 0, best_sharpness(y, blend.apply(held_out), row_weights))

    made_up = make_up_rows(rows, count, problem.seed)
    outputs = [np.zeros((count, held_out[0].shape[1]))] * len(scored)
    for index in np.flatnonzero(weights):
        learner, params, scores = scored[index]
        fit = learner(params, rows, problem.seed)
        fit.grow(inner.final_rounds(scores.rounds))
        outputs[index] = fit.predict(made_up)
    return Lesson(made_up.features, blend.apply(outputs).astype(np.float32))


def make_up_rows(rows: Rows, count: int, seed: int, neighbours: int = 12) -> Rows:
    """Rows whose cells come from, or lie between, those of two near neighbours."""
    rng = np.random.default_rng(seed)
    anchors, near = near_rows(dense_view(rows, "robust").training, count, neighbours, rng)
    picks = np.resize(np.arange(len(anchors)), count)
    made_up = rows.take(anchors[picks])
    own = made_up.features
    other = rows.features[near[picks, rng.integers(near.shape[1], size=count)]]
    between = own + (other - own) * rng.random(own.shape, dtype=np.float32)
    # Values between those of a coarse column never occur, so would only mislead the splits.
    fine = np.array([len(np.unique(column)) > 20 for column in rows.features.T])
    blended = fine & (np.array(rows.levels) == 0) & ~np.isnan(between)
    swapped = np.where(rng.random(own.shape) < 0.5, other, own)
    own[:] = np.where(blended & (rng.random(own.shape) < 0.5), between, swapped)
    return made_up
