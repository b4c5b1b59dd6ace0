"""Decision rules, a user's own metric and folds, and what promotion makes of them."""

import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection

import flexemble
from flexemble import UserError
from flexemble.selection.thresholds import ThresholdCurve
from flexemble.serving.release import Release
from flexemble.tracking.publishing import register_run

pytestmark = pytest.mark.usefixtures("single_jobs_inline")

QUICK = {"method": "ensemble", "trials": 2, "jobs": 1}


def loans(count=3000, seed=0, strength=1.5):
    rng = np.random.default_rng(seed)
    debt = rng.normal(size=count)
    defaults = rng.random(count) < 1 / (1 + np.exp(3.5 - strength * debt))
    return pd.DataFrame({"debt": debt, "y": np.where(defaults, "bad", "good")})


def test_a_target_is_met_on_new_rows_on_average():
    def outcome(rule, seed):
        rng = np.random.default_rng(seed)
        chances = rng.beta(0.5, 4, 22_000)
        happened = rng.random(len(chances)) < chances
        curve = ThresholdCurve.of(happened[:2000], chances[:2000], np.ones(2000))
        flagged = chances[2000:] >= curve.decide(rule, 0.5).threshold
        return happened[2000:][flagged].mean(), flagged[happened[2000:]].mean()

    precision, _ = np.mean([outcome({"min_precision": 0.4}, seed) for seed in range(40)], axis=0)
    _, recall = np.mean([outcome({"min_recall": 0.8}, seed) for seed in range(40)], axis=0)
    assert 0.4 <= precision < 0.44 and 0.8 <= recall < 0.84


def test_costs_imply_their_threshold_unless_the_rows_show_a_better_one():
    rng = np.random.default_rng(0)
    chances = rng.beta(0.5, 4, 20_000)
    happened = rng.random(len(chances)) < chances
    rule = {"costs": {"fn": 9, "fp": 1}}
    calibrated, timid = (
        ThresholdCurve.of(happened, each, np.ones(len(each))) for each in (chances, chances / 3)
    )
    assert calibrated.decide(rule, 0.5).threshold == 0.1
    assert timid.decide(rule, 0.5).threshold == pytest.approx(0.1 / 3, rel=0.25)
    assert np.diff(calibrated.flagged, prepend=0).min() >= 10


def test_a_few_negative_rows_in_a_row_do_not_move_the_threshold_that_costs_imply():
    def threshold(negatives):
        curve = ThresholdCurve([0.11, 0.1, 0.0], [90, 90, 100], [300, 300 + negatives, 900])
        return curve.decide({"costs": {"fn": 9, "fp": 1}}, 0.5).threshold

    assert threshold(negatives=15) == 0.1  # At a chance of a tenth, that happens one time in five.
    assert threshold(negatives=150) == 0.11


def test_a_rule_is_shown_changed_without_training_and_kept_by_a_refit(client, cli):
    frame, unseen = loans(), loans(20_000, seed=1)
    first = flexemble.train(frame, "y", name="loans", costs="fn=10,fp=1", **QUICK)
    threshold = first.model.decision.threshold
    assert threshold == pytest.approx(1 / 11)
    assert f"It predicts 'bad' from a probability of {threshold:.3g}" in str(first)
    assert Release(first.model, "loans", 1).describe()["decision"]["rule"] == {
        "costs": {"fn": 10, "fp": 1}
    }
    report = Path(client.download_artifacts(first.run_id, "report.html")).read_text()
    assert "Precision and recall" in report and "Lift" in report and f"{threshold:.3g}" in report

    assert "a recall of 9" in cli("register", first.run_id, "--min-recall", 0.9).out
    flagged = mlflow.pyfunc.load_model("models:/loans/2").predict(unseen) == "bad"
    assert flagged[unseen.y == "bad"].mean() == pytest.approx(0.91, abs=0.04)

    refitted = flexemble.train(loans(4000), refit="loans/2", jobs=1)
    assert refitted.model.decision.rule == {"min_recall": 0.9}
    assert not refitted.promoted and "Its decision rule is" in refitted.reason


def test_a_rule_given_later_is_about_the_rarer_class_too(client, cli, tmp_path):
    options = {"max_splits": 10, "trials": 2, "jobs": 1, "monotone": {"debt": "decreasing"}}
    plain = flexemble.train(loans(), "y", name="later", **options)
    assert "It predicts 'bad' from" in cli("register", plain.run_id, "--min-recall", 0.8).out
    model, unseen = flexemble.load("later/2"), loans(20_000, seed=1)
    flagged = model.predict(unseen) == "bad"
    assert flagged[unseen.y == "bad"].mean() == pytest.approx(0.82, abs=0.08)
    flexemble.export(model, tmp_path / "checked.json", "xgboost")
    refitted = flexemble.train(loans(4000), refit="later/2", jobs=1).model
    assert refitted.target.positive == 0 and refitted.monotone == {"debt": "increasing"}

    by_f1 = flexemble.train(loans(), "y", name="f1", metric="f1", **QUICK)
    with pytest.raises(UserError, match="Both threshold and the metric f1"):
        register_run(by_f1.run_id, rule={"threshold": 0.2})


def test_a_function_that_compares_labels_gets_labels(make_frame):
    frame = pd.concat([make_frame(2), make_frame(2)[:1]])  # With a copy, which is not a weight.
    fitted = flexemble.WeightedEnsembleClassifier(
        metric=lambda y, predicted: (y == predicted).mean(), trials=2, folds=3, n_jobs=1
    ).fit(frame.drop(columns="y"), frame.y)
    assert 0.7 < fitted.leaderboard_.score[0] < 1


def test_a_function_may_be_annotated_with_names_that_only_a_type_checker_knows(make_frame):
    def missed(y_true: Series, y_predicted: Series):  # noqa: F821
        return (y_true != y_predicted).mean()

    frame = make_frame(2)
    fitted = flexemble.WeightedEnsembleClassifier(metric=missed, trials=2, folds=3, n_jobs=1)
    assert 0 < fitted.fit(frame.drop(columns="y"), frame.y).leaderboard_.score[0] < 0.3


def test_an_unreachable_precision_loses_no_model(client, cli):
    with pytest.raises(UserError, match=r"No threshold reaches a precision of 0\.99") as refusal:
        flexemble.train(loans(strength=0.5), "y", name="weak", min_precision=0.99, **QUICK)
    run_id = re.search(r"register (\w+) --", str(refusal.value))[1]
    assert "version 1 as champion" in cli("register", run_id, "--min-precision", 0.04).out


def test_a_class_that_is_never_predicted_is_named_with_the_cure(fit_table):
    outcome = fit_table(loans(strength=0.5), trials=2)
    assert any("never predicts 'bad'" in note and "--costs" in note for note in outcome.notes)


@pytest.mark.parametrize(
    "change", [{"metric": "poisson"}, {"quantiles": [0.5]}, {"monotone": {"area": 1}}]
)
def test_a_version_for_another_purpose_is_not_promoted(client, houses, change):
    name = f"purpose-{next(iter(change))}"
    flexemble.train(houses[:100], "price", name=name, **QUICK)
    result = flexemble.train(houses, "price", name=name, **QUICK, **change)
    assert not result.promoted and "and the champion's the default" in result.reason
    again = flexemble.train(houses, "price", name=f"{name}-2", **QUICK, **change)
    more = pd.concat([houses, houses.assign(area=houses.area + 0.5)])
    assert again.promoted and flexemble.train(more, refit=f"{name}-2", jobs=1).promoted


def test_an_own_metric_and_splitter_score_resume_and_promote(client, houses):
    def within_five_percent(actual, predicted):
        return np.mean(np.abs(predicted / actual - 1) < 0.05)

    frame = houses.set_axis([f"house {number}" for number in range(len(houses))])
    frame.loc["house 200", "price"] = np.nan
    own = {"metric": within_five_percent, "folds": model_selection.TimeSeriesSplit(3)}
    result = flexemble.train(frame, "price", name="own-metric", **own, **QUICK | {"jobs": 2})

    assert result.metric == "within_five_percent" and result.score > result.baseline_score
    assert result.out_of_fold.index.equals(frame.index)
    predicted = result.out_of_fold.prediction.dropna()
    assert len(predicted) == 222 and not {"house 0", "house 200"} & set(predicted.index)
    measured = within_five_percent(frame.price[predicted.index], predicted)
    assert measured == pytest.approx(result.score, abs=0.05)

    with pytest.raises(UserError, match="metric=within_five_percent and folds=TimeSeriesSplit"):
        flexemble.train(frame, resume=result.run_id, trials=3)
    longer = flexemble.train(frame, resume=result.run_id, trials=3, **own)
    assert longer.trials == 3 and "its within_five_percent is" in longer.reason


@pytest.mark.parametrize("function", [metrics.roc_auc_score, metrics.f1_score, metrics.log_loss])
def test_scikit_learns_functions_are_read_the_right_way_up(fit_table, make_frame, function):
    outcome = fit_table(make_frame(2), metric=function, trials=2)
    assert outcome.metric.higher_is_better == (function is not metrics.log_loss)
    assert outcome.best.score > 0.8 if outcome.metric.higher_is_better else outcome.best.score < 0.4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": model_selection.ShuffleSplit(5, random_state=0)}, "overlaps an earlier one"),
        ({"folds": model_selection.GroupKFold(3)}, "GroupKFold cannot split"),
        ({"folds": model_selection.PredefinedSplit([0, 1] * 10)}, "lists 20 rows"),
        ({"metric": lambda actual, predicted: 1.0}, "gives 1.0 for perfect predictions"),
        ({"metric": "f1", "threshold": 0.2}, "Both threshold and the metric f1"),
        ({"costs": "fn=3"}, "needs both fn and fp"),
        ({"min_recall": 0.5, "threshold": 0.2}, "only one of min_recall and threshold"),
    ],
)
def test_what_cannot_work_is_refused_before_the_search(fit_table, make_frame, options, message):
    with pytest.raises(UserError, match=message):
        fit_table(make_frame(2, count=60), trials=1, **options)
