from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from flexemble.ensemble.choices import Pool
from flexemble.ensemble.learners import start_fit
from flexemble.evaluation.estimate import estimate, resample
from flexemble.evaluation.fit import Cost, Fit
from flexemble.evaluation.scoring import Scores, cross_validate
from flexemble.search.trial import Recipe, Trial

BOOSTER = partial(start_fit, "xgboost")


class Counting(Fit):
    """Predicts a tenth of its rounds, so that a row's best round is ten times its target."""

    checkpoints = range(1, 30)

    def grow(self, rounds):
        self.rounds = rounds

    def predict(self, rows):
        return np.full((len(rows), 1), self.rounds / 10)

    write = None


@pytest.mark.parametrize("folds", [1, 2])
def test_no_scored_row_chooses_its_own_stopping_round(make_problem, folds):
    problem = make_problem(folds=2)
    problem = replace(problem, folds=problem.folds[:folds])
    first, second = np.array_split(problem.scored_positions, 2)
    y = np.zeros(len(problem.rows))
    y[first], y[second] = 0.4, 1.6
    scores = cross_validate(replace(problem, rows=replace(problem.rows, y=y)), Counting, {})
    np.testing.assert_allclose(scores.outputs[:, 0], np.repeat([1.6, 0.4], len(first)))
    assert scores.rounds == 10


def test_a_trial_that_trails_its_rival_is_dropped_without_predictions(make_problem):
    problem = make_problem()
    rival = cross_validate(problem, BOOSTER, {"trees": 30}).fold_losses
    dropped = cross_validate(problem, BOOSTER, {"trees": 1}, rival=rival)
    assert dropped.outputs is None and len(dropped.fold_losses) == 1


def test_a_growing_trial_out_of_time_still_covers_every_fold(make_problem):
    problem = make_problem()
    scores = cross_validate(problem, BOOSTER, {"trees": 1, "stop": True}, seconds=0)
    assert scores.rounds == 10 and len(scores.outputs) == len(problem.rows)


@pytest.mark.parametrize(
    "choice", [Pool.single, Pool.ensemble, partial(Pool.from_shortlist, choice=Pool.average)]
)
def test_the_best_of_many_random_guesses_is_not_credited_with_skill(
    make_problem, make_rows, choice
):
    rng, seen, corrected = np.random.default_rng(0), [], []
    for _ in range(8):
        y = rng.normal(size=80)
        problem = make_problem(replace(make_rows(count=80), y=y))
        guesses = rng.normal(0, 0.5, (60, 80, 1)).astype(np.float32)
        trials = [
            Trial(n, "", Recipe(f"family {n}", {}), Scores(0, outputs=g))
            for n, g in enumerate(guesses)
        ]
        pool = Pool(problem, trials, resample(problem), Cost())
        blends = [choice(pool, draw) for draw in range(len(pool.weightings))]
        truth = np.sqrt(np.mean(y**2) + 0.25 * np.sum(np.square(blends[0].weights)))
        seen.append(problem.loss(blends[0].apply(pool.outputs)) / truth)
        corrected.append(estimate(problem, pool.outputs, pool.weightings, blends).loss / truth)
    assert np.mean(seen) < 0.94
    assert np.mean(corrected) == pytest.approx(1, abs=0.04)
