from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xgboost

from flexemble import Model, UserError, cli
from flexemble.cli.flags import read_flags
from flexemble.learners.family import Workload
from flexemble.methods import member_search
from flexemble.methods.default import _is_too_slow
from flexemble.methods.method import untuned
from flexemble.options import Options
from flexemble.search import budget
from flexemble.search.budget import Budget


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("method", ["traditional", "holistic", "incremental", "flexible"])
def test_each_booster_search_gives_one_plain_booster(fit_table, make_frame, method, classes):
    frame = make_frame(classes)
    outcome = fit_table(frame, method=method, max_trees=4, max_depth=3, trials=12)
    best = outcome.best
    assert best.name == method and best.score < outcome.baseline_score
    assert len(outcome.trials) == 12
    assert 2 < len(best.schedule) <= 4 and best.schedule.max_depth.max() <= 3
    stock = xgboost.Booster(model_file=bytearray(best.model.booster))
    assert stock.num_boosted_rounds() == len(best.schedule)
    theirs = stock.inplace_predict(best.model.encode(frame)).reshape(len(frame), -1)
    ours = best.model.predict_proba(frame) if classes else best.model.predict(frame)[:, None]
    np.testing.assert_allclose(theirs, ours[:, -theirs.shape[1] :], atol=1e-5)


def test_incremental_search_freezes_earlier_trees(fit_table, make_frame):
    trials = fit_table(make_frame(), method="incremental", trials=30).trials
    third = min((t for t in trials if t.stage == "incremental-3"), key=lambda t: t.score)
    later = [t.params["learning_rate"] for t in trials if t.stage == "incremental-4"]
    assert len(later) > 1 and all(rates[:3] == third.params["learning_rate"] for rates in later)


def test_ranges_rounding_and_groups_shape_a_holistic_search(fit_table, make_frame):
    ranges = {"reg_lambda": (1, 9), "learning_rate": (0.1, 0.5)}
    options = {"max_trees": 40, "tree_groups": 3, "rounding": 0.05, "sampler": "random"}
    schedule = fit_table(
        make_frame(), method="holistic", ranges=ranges, trials=4, **options
    ).best.schedule
    assert len(schedule) == 40 and len(schedule.drop(columns="splits").drop_duplicates()) == 3
    assert schedule.reg_lambda.between(1, 9).all() and "subsample" not in schedule
    np.testing.assert_allclose(schedule.learning_rate, (schedule.learning_rate * 20).round() / 20)


@pytest.mark.parametrize("options", [{"trials": 22}, {"trials": 24, "max_trees": 3}])
def test_counted_trials_give_one_result_on_any_number_of_workers(fit_table, make_frame, options):
    frame = make_frame(count=120)
    one, two = (fit_table(frame, jobs=jobs, folds=2, **options) for jobs in (1, 2))
    assert not [trial.error for trial in one.trials if trial.error]
    assert [trial.params for trial in one.trials] == [trial.params for trial in two.trials]
    np.testing.assert_allclose(one.best.model.predict(frame), two.best.model.predict(frame), 1e-6)


@pytest.mark.parametrize(("method", "classes"), [("cowe", 0), ("cowe-ith", 3)])
def test_the_papers_methods_can_be_saved(fit_table, make_frame, tmp_path, method, classes):
    frame = make_frame(classes, count=120)
    outcome = fit_table(frame, method=method, trials=4, sampler="grid", folds=2)
    assert {t.family for t in outcome.trials if t.score} == {"lasso", "forest", "xgboost", "svm"}
    assert outcome.best.name == method
    outcome.best.model.save(tmp_path)
    assert (Model.load(tmp_path).predict(frame) == outcome.best.model.predict(frame)).all()


def test_a_default_run_ranks_eight_candidates_and_beats_untuned_xgboost(fit_table, make_frame):
    outcome, unseen = fit_table(make_frame(), trials=9), make_frame(count=2000, seed=1)
    errors = {
        candidate.name: np.sqrt(np.mean((candidate.model.predict(unseen) - unseen.y) ** 2))
        for candidate in outcome.candidates
    }
    blends = {"ensemble", "cowe", "cowe-ith", "average", "stacked"}
    assert set(errors) == blends | {"untuned", "traditional", "flexible"}
    assert errors[outcome.best.name] < 0.7 * errors["untuned"]


def test_a_threshold_is_tuned_for_f1(fit_table, make_frame):
    frame = make_frame(8, count=600, noise=1.5)
    frame["y"] = np.where(frame.y == "class 7", "a rare one", "usual")
    model = fit_table(frame, metric="f1", positive="a rare one", trials=3).best.model
    assert model.blend.threshold < 0.4
    chosen = model.predict_proba(frame)[:, 0] >= model.blend.threshold
    assert ((model.predict(frame) == "a rare one") == chosen).all()


@pytest.mark.parametrize("options", [{"max_size": 30_000}, {"max_size": 9000, "max_trees": 50}])
def test_the_saved_model_keeps_to_a_size_limit(fit_table, make_frame, tmp_path, options):
    outcome = fit_table(make_frame(), trials=10, **options)
    outcome.best.model.save(tmp_path)
    saved = sum(
        path.stat().st_size for path in tmp_path.iterdir() if path.suffix in (".json", ".onnx")
    )
    # The manifest also names the profile, which takes a few bytes.
    assert saved - 50 < outcome.best.size <= min(saved, options["max_size"])
    assert outcome.best.score < 0.6 * outcome.baseline_score


@pytest.mark.parametrize("limit", [{"max_size": 50}, {"max_latency_ms": 1e-6}])
def test_an_impossible_limit_names_the_nearest_candidate(fit_table, make_frame, limit):
    with pytest.raises(UserError, match=r"The nearest is [a-z0-9-]+, at"):
        fit_table(make_frame(), trials=3, **limit)


def test_a_missing_gpu_is_refused(fit_table, make_frame, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(UserError, match="finds no cuda device"):
        fit_table(make_frame(), trials=1, max_trees=2, device="cuda", jobs=2)


def test_a_teacher_is_given_under_time_order_too(fit_table, make_frame):
    frame = make_frame(count=150).assign(when=np.arange(150))
    trials = fit_table(frame, time="when", max_trees=2, trials=20, folds=2).trials
    assert any(trial.params.get("teacher_weight") for trial in trials)


@pytest.mark.parametrize("method", ["traditional", "flexible", "ensemble"])
def test_the_targets_scale_does_not_decide_whether_it_is_learnt(fit_table, make_frame, method):
    frame = make_frame()
    outcome = fit_table(frame.assign(y=frame.y * 1e-9), method=method, trials=6)
    assert outcome.best.score < 0.7 * outcome.baseline_score


def test_a_timed_search_ends_once_new_members_stop_earning_weight(fit_table, monkeypatch):
    monkeypatch.setattr(member_search, "PATIENCE", 5)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=[*"aby"])
    outcome = fit_table(frame, time_budget=600, folds=2, method="ensemble")
    assert len(outcome.trials) < 60 < member_search.MOST_TRIALS


def test_with_time_for_one_candidate_it_is_the_method_asked_for(fit_table, make_frame, monkeypatch):
    monkeypatch.setattr(budget, "GRACE_SECONDS", -np.inf)
    outcome = fit_table(make_frame(count=60), method="cowe", time_budget=0.5, folds=2)
    assert [candidate.name for candidate in outcome.candidates] == ["cowe"]


@pytest.mark.parametrize("positive", ["class 0", "class 1"])
def test_the_xgboost_file_gives_the_positive_class_under_the_columns_names(
    fit_table, make_frame, positive
):
    frame = make_frame(2).rename(columns={"a": "area [m2]", "b": "area (m2)"})
    model = fit_table(frame, max_trees=4, trials=4, positive=positive).best.model
    stock = xgboost.Booster(model_file=bytearray(model.booster))
    assert stock.feature_names == ["area (m2)", "area (m2)_", "c", "d", "kind"]
    ours = model.predict_proba(frame)[:, list(model.classes_).index(positive)]
    np.testing.assert_allclose(stock.inplace_predict(model.encode(frame)), ours, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "positive"),
    [
        ({"metric": "average_precision"}, "fraud"),
        ({"metric": "f1"}, "fraud"),
        ({"metric": "f1", "positive": "sound"}, "sound"),
        ({}, "sound"),
    ],
)
def test_a_metric_that_needs_a_positive_class_takes_the_rarer(
    fit_table, make_frame, options, positive
):
    frame = make_frame(8)
    frame["y"] = np.where(frame.y == "class 7", "fraud", "sound")
    target = fit_table(frame, trials=1, **options).best.model.target
    assert target.classes[target.positive] == positive


def test_families_limits_the_members_and_the_comparisons(fit_table, make_frame):
    outcome = fit_table(make_frame(), families=["linear", "forest"], trials=6)
    assert {trial.family for trial in outcome.trials} == {"linear", "forest"}
    assert "untuned" not in [candidate.name for candidate in outcome.candidates]
    with pytest.raises(UserError, match=r"no family 'lgbm'.*lightgbm"):
        fit_table(make_frame(), families=["lgbm"], trials=1)
    with pytest.raises(UserError, match="families has no effect"):
        fit_table(make_frame(), families=["linear"], max_trees=5)


@pytest.mark.parametrize(
    "flags",
    ["--families linear forest", "--families linear --families forest", "--families=linear,forest"],
)
def test_families_can_be_written_in_each_usual_way(flags):
    arguments = cli.parse(["train", "houses.csv", *flags.split(), "--target", "y"])
    assert Options.parse(**read_flags(arguments, Options)).families == ["linear", "forest"]


@pytest.mark.parametrize(("classes", "waits"), [(2, False), (100, True)])
def test_untuned_xgboost_waits_where_many_classes_would_take_the_budget(
    make_rows, make_problem, classes, waits
):
    problem = make_problem(make_rows(classes, count=20_000))
    search = SimpleNamespace(problem=problem, budget=Budget(seconds=60, workers=2))
    assert _is_too_slow(untuned(), search, Workload(problem.rows)) == waits
