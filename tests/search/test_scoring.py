import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from flexemble.learners.families.xgboost import XGBoost
from flexemble.learners.family import Configuration, Family
from flexemble.learners.fit import Fit
from flexemble.methods.default import from_shortlist
from flexemble.methods.paper_blends import average
from flexemble.search.scoring import cross_validate
from flexemble.search.trial import Grant, Scores, Trial
from flexemble.selection.ensemble import regularised_ensemble
from flexemble.selection.estimate import estimate, resample
from flexemble.selection.pool import Pool, best_trial

BOOSTER = XGBoost()


class CountingFit(Fit):
    """Predicts a tenth of its rounds, so that a row's best round is ten times its target."""

    checkpoints = range(1, 30)

    def grow(self, rounds):
        self.rounds = rounds

    def predict(self, rows):
        return np.full((len(rows), 1), self.rounds / 10)

    write = None


class Counting(Family):
    new_fit = CountingFit


@pytest.mark.parametrize("folds", [1, 2])
def test_no_scored_row_chooses_its_own_stopping_round(make_problem, folds):
    problem = make_problem(folds=2)
    problem = replace(problem, folds=problem.folds[:folds])
    first, second = np.array_split(problem.scored_positions, 2)
    y = np.zeros(len(problem.rows))
    y[first], y[second] = 0.4, 1.6
    scores = cross_validate(replace(problem, rows=replace(problem.rows, y=y)), Counting(), {})
    np.testing.assert_allclose(scores.outputs[:, 0], np.repeat([1.6, 0.4], len(first)))
    assert scores.rounds == 10


def test_a_trial_that_trails_its_rival_is_dropped_without_predictions(make_problem):
    problem = make_problem()
    rival = cross_validate(problem, BOOSTER, {"trees": 30}).fold_losses
    dropped = cross_validate(problem, BOOSTER, {"trees": 1}, rival=rival)
    assert dropped.outputs is None and len(dropped.fold_losses) == 1


def test_a_growing_trial_out_of_time_still_covers_every_fold(make_problem):
    problem = make_problem()
    scores = cross_validate(problem, BOOSTER, {"trees": 1, "stop": True}, Grant(seconds=0))
    assert scores.rounds == 10 and len(scores.outputs) == len(problem.rows)


@pytest.mark.parametrize(
    "rule", [best_trial, regularised_ensemble, partial(from_shortlist, average)]
)
def test_the_best_of_many_random_guesses_is_not_credited_with_skill(make_problem, make_rows, rule):
    rng, seen, corrected = np.random.default_rng(0), [], []
    for _ in range(8):
        y = rng.normal(size=80)
        problem = make_problem(replace(make_rows(count=80), y=y))
        guesses = rng.normal(0, 0.5, (60, 80, 1)).astype(np.float32)
        trials = [
            Trial(n, "", Configuration(f"family {n}", {}), Scores(0, outputs=g))
            for n, g in enumerate(guesses)
        ]
        pool = Pool(problem, trials, resample(problem))
        blend = pool.choose(rule)
        truth = np.sqrt(np.mean(y**2) + 0.25 * np.sum(np.square(blend.weights)))
        seen.append(problem.loss(blend.apply(pool.outputs)) / truth)
        corrected.append(estimate(pool, rule).loss / truth)
    assert np.mean(seen) < 0.94
    assert np.mean(corrected) == pytest.approx(1, abs=0.04)


class SlowFit(CountingFit):
    def grow(self, rounds):
        time.sleep(0.2)
        super().grow(rounds)


class Slow(Family):
    new_fit = SlowFit


def test_a_trial_that_would_be_killed_gives_up_first(make_problem):
    scores = cross_validate(make_problem(), Slow(), {}, Grant(seconds=0, timeout=0.5))
    assert scores.outputs is None
