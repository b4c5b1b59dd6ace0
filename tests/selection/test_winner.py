"""Which candidate is registered, and what is said when the run went badly."""

import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from flexemble import Options, UserError
from flexemble.learners.export import NO_LIMIT
from flexemble.learners.families.lightgbm import LightGBM, LightGBMFit
from flexemble.learners.families.prior import Prior
from flexemble.learners.family import Configuration
from flexemble.methods.member_search import MemberSearch
from flexemble.runtime.blend import Blend
from flexemble.search import history
from flexemble.search.loop import Search
from flexemble.search.scoring import cross_validate
from flexemble.search.trial import Scores, Trial
from flexemble.search.workers import InlineWorker
from flexemble.selection.winner import rank


@pytest.fixture
def ranked(make_problem):
    """Ranks `ensemble`, whose errors have a spread of one, against one rival."""
    problem = make_problem()
    y = problem.rows.target.restore(problem.scored.y)
    shared, own = np.random.default_rng(0).normal(size=(2, len(y)))
    own *= shared.std() / own.std()

    def candidate(name, errors, size):
        return SimpleNamespace(
            name=name,
            score=np.sqrt(np.mean(errors**2)),
            held_out=(y + errors)[:, None],
            size=size,
            within_limits=True,
            model=SimpleNamespace(blend=Blend()),
        )

    def run(name, scale, independent=False, size=1000, asked=False):
        rival = candidate(name, scale * (own if independent else shared), size)
        return rank([candidate("ensemble", shared, 1000), rival], problem, NO_LIMIT, asked)

    return run


@pytest.mark.parametrize(
    ("rival", "winner", "rule"),
    [
        ({"name": "cowe", "scale": 0.96, "independent": True}, "ensemble", "no other is better"),
        ({"name": "cowe", "scale": 0.96}, "cowe", "4.0% below"),
        ({"name": "stacked", "scale": 0.5}, "ensemble", "only candidate"),
        ({"name": "flexible", "scale": 1.001, "size": 100}, "flexible", "10 times smaller"),
        ({"name": "flexible", "scale": 1.001, "size": 600}, "ensemble", "no other is better"),
        (
            {"name": "flexible", "scale": 0.99, "size": 9, "independent": True},
            "ensemble",
            "no other",
        ),
        ({"name": "cowe", "scale": 0.5, "asked": True}, "ensemble", "asked for"),
    ],
)
def test_the_ensemble_wins_unless_another_is_shown_to_deserve_it(ranked, rival, winner, rule):
    ranking = ranked(**rival)
    assert ranking.candidates[0].name == winner
    assert rule in ranking.rule


@pytest.mark.parametrize("metric", ["f1", "balanced_accuracy"])
def test_a_trial_is_judged_at_its_own_best_threshold(make_problem, make_rows, metric):
    rows = make_rows(2, count=600)
    rare = (rows.features[:, 1] > 1.9).astype(int)
    problem = make_problem(replace(rows, y=rare), metric=metric)
    timid = {"learning_rate": 1e-3, "min_data_in_leaf": 5}  # No probability nears one half.
    assert cross_validate(problem, LightGBM(), timid).loss < 0.1


@pytest.fixture
def failing_finals(monkeypatch, tmp_path):
    """Makes LightGBM's worker die in the first so many fits on all 300 rows."""

    def set_up(deaths):
        class Dying(LightGBM):
            def new_fit(self, params, rows, resources):
                if len(rows) == 300 and len(os.listdir(tmp_path)) < deaths:  # noqa: PTH208
                    (tmp_path / str(os.getpid())).touch()
                    os.abort()
                return LightGBMFit(params, rows, resources)

        monkeypatch.setattr("flexemble.learners.families.lightgbm.FAMILIES", [Dying()])

    return set_up


def test_a_final_fit_whose_worker_dies_is_tried_again(fit_table, make_frame, failing_finals):
    failing_finals(deaths=1)
    outcome = fit_table(make_frame(), method="ensemble", trials=2, jobs=2)
    assert outcome.best.members[0].family == "lightgbm" and not outcome.notes


def test_a_final_fit_that_fails_again_is_named(fit_table, make_frame, failing_finals):
    failing_finals(deaths=2)
    outcome = fit_table(make_frame(), method="ensemble", trials=2, jobs=2)
    assert [member.family for member in outcome.best.members] == ["linear"]
    assert "trial 0 (lightgbm) on all rows: its worker died" in outcome.notes[0]


def test_a_starved_run_gives_one_sound_model_and_says_so(fit_table, make_frame, monkeypatch):
    monkeypatch.setattr("flexemble.search.budget.LEAST_FIRST_SECONDS", 0)
    monkeypatch.setattr("flexemble.search.budget.LEAST_TRIAL_SECONDS", 0)
    frame = make_frame(count=600)
    starved = fit_table(frame, time_budget=1e-3)
    assert [candidate.name for candidate in starved.candidates] == ["ensemble"]
    unseen = make_frame(count=2000, seed=1)
    errors = [
        (o.best.model.predict(unseen) - unseen.y).std()
        for o in (starved, fit_table(frame, trials=1))
    ]
    assert errors[0] < 1.3 * errors[1]
    assert "too short" in starved.notes[0]


def test_a_latency_limit_that_can_be_met_is_met(fit_table, make_frame):
    outcome = fit_table(make_frame(), trials=8, max_latency_ms=5)
    assert outcome.best.within_limits and 0 < outcome.best.latency_ms <= 5
    assert outcome.best.score < 0.5 * outcome.baseline_score


def test_the_searchs_weights_move_on_after_its_memory_is_full(make_problem, monkeypatch):
    monkeypatch.setattr(history, "KEPT_OUTPUT_BYTES", 2 * 300 * 4)
    problem = make_problem()
    search = Search(problem, InlineWorker(), {"prior": Prior()})
    members = MemberSearch(search, [], None)
    for number, error in enumerate([3, 2, 1, 0.1]):
        outputs = (problem.scored.y[:, None] + error).astype(np.float32)
        scores = Scores(error, outputs=outputs)
        search.history.add(Trial(number, "members", Configuration("prior", {}), scores))
        assert members.ensemble.trials[0].number == number


def test_a_large_table_is_searched_on_a_sample_and_fitted_on_every_row(fit_table, monkeypatch):
    monkeypatch.setattr("flexemble.search.budget.COUNTED_CORE_SECONDS", 0.5)
    a = np.random.default_rng(0).normal(size=60_000)
    frame = pd.DataFrame({"a": a, "y": a + np.random.default_rng(1).normal(size=60_000)})
    outcome = fit_table(frame, method="ensemble", trials=2, folds=None)
    assert "searching on 15,000 rows" in outcome.validation
    assert outcome.best.model.predict(frame).mean() == pytest.approx(frame.y.mean(), abs=2e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"sampler": "random"},
        {"sampler": "tpe", "max_trees": 5},
        {"method": "holistic", "without": ["refit"]},
        {"method": "cowe", "scenario": 1},
    ],
)
def test_an_option_that_the_method_would_ignore_is_refused(options):
    with pytest.raises(UserError, match="has no effect on the"):
        Options.parse(target="y", **options)
