"""Counts, amounts and quantiles."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from flexemble import Model, UserError, WeightedEnsembleRegressor
from flexemble.problem.amounts import Gamma, Pinball, Poisson, Tweedie
from flexemble.problem.metrics import metric_of_loss
from flexemble.selection.weights import WeightSolver

REFERENCES = {
    "poisson": metrics.mean_poisson_deviance,
    "tweedie": partial(metrics.mean_tweedie_deviance, power=1.5),
    "gamma": metrics.mean_gamma_deviance,
    "rmsle": metrics.root_mean_squared_log_error,
    "mape": metrics.mean_absolute_percentage_error,
    "mae": metrics.mean_absolute_error,
}


def policies(count=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(0, 2, count),
            "zone": rng.choice(["north", "south", "west"], count),
            "years": rng.uniform(0.1, 3, count),
        }
    )
    mean = frame.years * np.exp(frame.age + (frame.zone == "west"))
    return frame.assign(y=rng.gamma(4, mean / 4))


def errors(outcome):
    return [trial.error for trial in outcome.trials if trial.error] + [
        note for note in outcome.notes if "Could not fit" in note
    ]


@pytest.mark.parametrize("metric", REFERENCES)
def test_every_member_trains_and_the_score_is_scikit_learns(fit_table, metric):
    frame = policies()
    exposure = "years" if metric in ("poisson", "tweedie", "gamma") else None
    outcome = fit_table(frame, metric=metric, exposure=exposure, trials=12, folds=2)
    assert not errors(outcome)
    assert outcome.best.score < 0.8 * outcome.baseline_score
    [booster] = [each for each in outcome.candidates if each.name == "untuned"]
    actual = frame.y.to_numpy()[outcome.scored_rows]
    assert booster.cv_score == pytest.approx(REFERENCES[metric](actual, booster.held_out), rel=0.02)
    assert outcome.metric.loss(actual, booster.held_out) == pytest.approx(
        REFERENCES[metric](actual, booster.held_out)
    )


@pytest.mark.parametrize("options", [{}, {"max_splits": 20}, {"max_trees": 5, "metric": "gamma"}])
def test_predictions_follow_the_exposure_and_add_up(fit_table, options, tmp_path):
    frame = policies()
    outcome = fit_table(frame, exposure="years", trials=6, **options)
    assert not errors(outcome)
    outcome.best.model.save(tmp_path)
    model = Model.load(tmp_path)
    predicted = model.predict(frame)
    assert predicted.sum() == pytest.approx(frame.y.sum(), rel=1e-4)
    for factor in (0, 2, 1024):
        longer = frame.assign(years=factor * frame.years)
        np.testing.assert_allclose(model.predict(longer), factor * predicted, rtol=1e-6)
    unseen = policies(2000, seed=1)
    lower, upper = model.predict_interval(unseen, 0.9).T
    assert 0.84 < unseen.y.between(lower, upper).mean() < 0.96
    with pytest.raises(UserError, match="Row 1, column 'years': an exposure"):
        model.predict({"age": 1, "zone": "west", "years": None})
    if model.booster:
        rates = xgboost.Booster(model_file=bytearray(model.booster)).inplace_predict(
            model.encode(frame)
        )
        np.testing.assert_allclose(rates * frame.years, predicted, rtol=0.15)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ({"y": -1}, {"metric": "poisson"}, "Row 8, column 'y': -1 cannot be scored by poisson"),
        ({"y": 0}, {"metric": "gamma"}, "tweedie takes zeros"),
        ({"y": 0}, {"metric": "mape"}, "other than 0"),
        ({"years": 0}, {"exposure": "years"}, "Row 8, column 'years': the exposure is 0"),
        ({"years": -1}, {"exposure": "years"}, "an exposure must be a number from 0 up"),
        ({}, {"exposure": "years", "metric": "rmse"}, "exposure needs the metric poisson"),
        ({}, {"exposure": "years", "drop": "years"}, "cannot be the exposure"),
        ({}, {"quantiles": [0.5], "metric": "mae"}, "scored by the metric pinball"),
        ({}, {"quantiles": [10, 90]}, "less than 1"),
        ({}, {"monotone": {"zone": "increasing"}}, "'zone' is a category"),
        ({}, {"monotone": {"aeg": "increasing"}}, "Did you mean 'age'"),
        ({}, {"monotone": {"age": 1}, "families": ["forest"]}, "'forest' cannot be used"),
        ({}, {"threshold": 0.3}, "threshold needs a target of two classes"),
    ],
)
def test_bad_input_is_refused_by_name(fit_table, cells, options, message):
    frame = policies(60)
    for column, value in cells.items():
        frame.loc[7, column] = value
    with pytest.raises(UserError, match=message):
        fit_table(frame, trials=1, **options)


@pytest.mark.parametrize(
    "options", [{"trials": 18}, {"trials": 6, "max_splits": 45}, {"trials": 6, "max_trees": 8}]
)
def test_quantiles_hold_their_levels_and_never_cross(fit_table, options, tmp_path):
    levels = [0.1, 0.5, 0.9]
    outcome = fit_table(policies(900), quantiles=levels, folds=2, **options)
    assert not errors(outcome)
    outcome.best.model.save(tmp_path)
    model = Model.load(tmp_path)
    unseen = policies(4000, seed=1)
    quantiles = model.predict_quantiles(unseen)
    assert (np.diff(quantiles, axis=1) >= 0).all()
    np.testing.assert_allclose((unseen[["y"]].to_numpy() <= quantiles).mean(0), levels, atol=0.05)
    np.testing.assert_array_equal(model.predict(unseen), quantiles[:, 1])
    losses = [
        metrics.mean_pinball_loss(unseen.y, own, alpha=level)
        for own, level in zip(quantiles.T, levels, strict=True)
    ]
    assert np.mean(losses) == pytest.approx(outcome.best.score, rel=0.2)
    assert outcome.best.score < 0.7 * outcome.baseline_score


def test_intervals_on_a_skewed_target_miss_on_both_sides(fit_table):
    def skewed(count, seed):
        rng = np.random.default_rng(seed)
        a = rng.normal(size=count)
        return pd.DataFrame({"a": a, "y": a + rng.exponential(size=count)})

    model = fit_table(skewed(2000, 0), trials=2, method="ensemble").best.model
    unseen = skewed(5000, 1)
    lower, upper = model.predict_interval(unseen, 0.9).T
    assert (unseen.y < lower).mean() == pytest.approx(0.05, abs=0.02)
    assert (unseen.y > upper).mean() == pytest.approx(0.05, abs=0.02)


@given(
    loss=st.sampled_from([Poisson(), Tweedie(), Gamma(), Pinball(levels=(0.2, 0.9))]),
    seed=st.integers(0, 1000),
)
def test_no_other_weights_have_clearly_less_loss(loss, seed):
    rng = np.random.default_rng(seed)
    means = rng.uniform(0.5, 2, (80, 1))
    y = rng.gamma(3, means[:, 0] / 3)
    outputs = [means * rng.lognormal(0, 0.4, (80, loss.margin_count)) for _ in range(3)]
    weights = WeightSolver(y, outputs, loss).solve(np.arange(3), np.ones(80))

    def value(weights):
        return metric_of_loss(loss).loss(y, np.tensordot(weights, outputs, 1))

    assert value(weights) <= 1.002 * min(map(value, rng.dirichlet(np.ones(3), 30)))


def test_the_estimator_takes_an_exposure_and_quantiles():
    frame = policies()
    X = frame.drop(columns="y")
    counts = WeightedEnsembleRegressor(exposure="years", trials=2, n_jobs=1).fit(X, frame.y)
    np.testing.assert_allclose(counts.predict(X.assign(years=2 * X.years)), 2 * counts.predict(X))
    bands = WeightedEnsembleRegressor(quantiles=(0.9, 0.1), trials=2, n_jobs=1).fit(X, frame.y)
    assert (np.diff(bands.predict_quantiles(X)) > 0).mean() > 0.95


@pytest.mark.parametrize("options", [{"metric": "poisson"}, {"quantiles": [0.1, 0.9]}])
def test_a_table_in_time_order_takes_them_too(fit_table, make_panel, options):
    outcome = fit_table(make_panel(), trials=7, folds=2, **options)
    assert not errors(outcome)
    assert outcome.best.score < 0.7 * outcome.baseline_score
