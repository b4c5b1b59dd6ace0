import numpy as np
import pandas as pd
import pytest

from flexemble import UserError


def test_pure_noise_is_not_credited_with_skill(fit_table):
    scores = []
    for seed in range(10):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 6)), columns=[*"abcdey"])
        scores.append(fit_table(frame, metric="r2", trials=8).best.score)
    assert np.mean(scores) < 0.005


def test_random_text_and_ids_are_not_credited_with_skill(fit_table):
    scores = []
    held_out = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "text": [" ".join(f"w{n}" for n in rng.zipf(1.3, 12) % 500) for _ in range(1200)],
                "code": [f"AB{n}" for n in rng.integers(200, size=1200)],
                "number": rng.integers(100, size=1200),
                "y": rng.normal(size=1200),
            }
        )
        best = fit_table(frame[:700], metric="r2", trials=6).best
        scores.append(best.score)
        errors = best.model.outputs(best.model.inputs(frame[700:]))[:, 0] - frame.y[700:]
        held_out.append(1 - np.mean(errors**2) / frame.y[700:].var())
    assert np.mean(scores) < 0.005
    assert np.mean(held_out) > -0.02  # A feature that leaked would have been trusted.


def test_under_f1_noise_is_measured_against_always_guessing_the_rare_class(fit_table):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=[*"abcd"])
    outcome = fit_table(frame.assign(y=np.arange(300) % 10 < 3), metric="f1", trials=4)
    assert outcome.baseline_score == pytest.approx(2 * 0.3 / 1.3)
    assert outcome.best.score < outcome.baseline_score + outcome.best.standard_error


@pytest.mark.parametrize("options", [{"trials": 6}, {"trials": 6, "max_trees": 10}])
def test_a_label_per_group_is_no_skill_once_groups_stay_together(fit_table, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20, 5)).repeat(10, axis=0), columns=[*"abcdy"])
    frame[[*"abcd"]] += rng.normal(0, 0.01, (200, 4))
    assert fit_table(frame, metric="r2", **options).best.score > 0.8
    grouped = frame.assign(patient=np.arange(200) // 10)
    assert fit_table(grouped, metric="r2", group="patient", **options).best.score < 0.1


def test_copies_of_a_row_do_not_flatter_the_score(fit_table):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)), columns=[*"abcy"])
    assert fit_table(pd.concat([frame] * 3), metric="r2", trials=4).best.score < 0.1


def test_rows_in_date_order_are_scored_on_later_rows_and_fitted_through_the_last(fit_table):
    days = pd.date_range("2024-01-01", periods=300)
    noise = np.random.default_rng(0).normal(size=(2, 300))
    frame = pd.DataFrame(
        {"day": days, "a": noise[0], "y": 10.0 * (np.arange(300) > 280) + noise[1]}
    )
    outcome = fit_table(frame, trials=3, max_trees=20)
    assert outcome.scored_rows.min() >= 150 and outcome.best.score > 2
    assert outcome.best.model.predict(frame.tail(10)).mean() > 7


@pytest.mark.parametrize("options", [{"trials": 6}, {"trials": 6, "max_trees": 20}])
def test_weights_count_in_fitting_and_scoring(fit_table, options):
    a = np.random.default_rng(0).normal(size=400)
    heavy = np.arange(400) % 2 == 0
    frame = pd.DataFrame({"a": a, "y": np.where(heavy, a, -a), "w": np.where(heavy, 1000, 1)})
    best = fit_table(frame, weight="w", metric="r2", **options).best
    assert best.score > 0.9
    assert best.model.predict({"a": 1.0})[0] == pytest.approx(1, abs=0.2)


def test_intervals_cover_widen_with_the_noise_and_stay_non_negative(fit_table):
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 5, 6000)
    frame = pd.DataFrame({"a": a, "y": a * rng.gamma(4, 0.25, 6000)})
    model, unseen = fit_table(frame[:1500], trials=4).best.model, frame[1500:]
    lower, upper = model.predict_interval(unseen, 0.9).T
    assert unseen.y.between(lower, upper).mean() == pytest.approx(0.9, abs=0.025)
    assert (upper - lower)[unseen.a > 4].mean() > 2.5 * (upper - lower)[unseen.a < 1].mean()
    assert lower.min() >= 0 and model.predict({"a": -100})[0] >= 0
    with pytest.raises(UserError, match="too few rows"):
        model.predict_interval(unseen, 0.99999)


def claims(count, seed):
    """Mostly zero, with a long tail."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 3)), columns=[*"abc"])
    has_claim = rng.random(count) < 1 / (1 + np.exp(1.5 - 1.2 * frame.a))
    return frame.assign(y=has_claim * rng.lognormal(6 + 0.6 * frame.b, 0.7))


@pytest.mark.parametrize(("metric", "low", "high"), [("rmse", 0.95, 1.05), ("mae", 0, 0.7)])
def test_a_member_that_learns_a_root_predicts_the_mean_unless_asked_for_the_median(
    fit_table, metric, low, high
):
    frame = claims(3000, seed=0)
    best = fit_table(frame, method="ensemble", trials=1, metric=metric).best
    assert best.members[0].params["power"] == 0.5
    assert low < best.model.predict(claims(50_000, seed=1)).mean() / frame.y.mean() < high


@pytest.mark.parametrize(
    "options", [{"trials": 3, "method": "ensemble"}, {"trials": 3, "max_trees": 10}]
)
def test_screening_finds_the_useful_columns_of_a_wide_table_and_none_in_noise(fit_table, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 400))).add_prefix("x")
    noise = rng.normal(size=300)
    assert fit_table(frame.assign(y=noise), metric="r2", **options).best.score < 0.03
    y = 3 * frame.x7 + 4 * frame.x380.abs() + noise / 2
    best = fit_table(frame.assign(y=y), metric="r2", **options).best
    assert best.score > 0.7 and best.members[0].params["columns"] < 400
