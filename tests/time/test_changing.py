import numpy as np
import pandas as pd
import pytest

from flexemble import Model
from flexemble.learners.export import export
from flexemble.learners.families import built_in_families
from flexemble.learners.family import Workload
from flexemble.learners.fit import Resources
from flexemble.learners.time.settings import TrendSettings
from flexemble.learners.time.trend import Trend
from flexemble.methods.portfolio import portfolio
from flexemble.options import TableOptions
from flexemble.problem.loading import load_for_metric
from flexemble.problem.metrics import find_metric
from flexemble.problem.validation import FoldCounts, validate
from flexemble.runtime.member import CHUNK_ROWS

CUT = "2020-07-01"


def rmse(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def last_split(frame, **options):
    table = load_for_metric(frame, TableOptions.parse(target="y", time="date", **options), None)
    return validate(
        table, find_metric(None, table.target), FoldCounts(2, 2, True), 0
    ).problem.splits[-1]


def fitted(family, params, rows):
    fit = built_in_families()[family].start(params, rows, Resources())
    fit.grow(min(fit.checkpoints[-1], 60))
    return fit


@pytest.fixture(scope="module")
def panel(make_panel):
    return make_panel()


@pytest.fixture(scope="module")
def outcome(panel, fit_table):
    return fit_table(panel[panel.date < CUT], trials=10, folds=None)


def test_later_rows_are_predicted_about_as_well_as_the_score_says(panel, outcome):
    later = panel[panel.date >= CUT]
    loss = rmse(outcome.best.model.predict(later) - later.y)
    assert loss < 2 * rmse(0.04 * later.y)  # Twice the noise.
    assert 0.6 < outcome.best.score / loss < 1.6


def test_the_baseline_is_the_same_month_a_year_earlier(panel, outcome):
    errors = (panel.y - panel.groupby("shop").y.shift(12))[panel.date < CUT]
    assert outcome.baseline == "repeating the value a year earlier"
    assert outcome.baseline_score == pytest.approx(rmse(errors.iloc[outcome.scored_rows]))


def test_a_prediction_depends_on_its_own_row_alone(panel, outcome):
    model = outcome.best.model
    together = model.predict(panel.tail(5))
    alone = [model.predict(panel.iloc[[position]])[0] for position in range(-5, 0)]
    np.testing.assert_allclose(alone, together, rtol=1e-5)


def test_intervals_widen_beyond_the_horizon_also_when_saved(outcome, tmp_path):
    outcome.best.model.save(tmp_path)
    model = Model.load(tmp_path)
    dates = pd.Timestamp("2020-06-01") + pd.to_timedelta([30, 180, 720], unit="D")
    rows = pd.DataFrame({"shop": "shop 3", "date": dates, "discount": 0.1})
    np.testing.assert_allclose(model.interval.drift.widening(model.encode(rows)), [1, 1, 2], 1e-4)
    lower, upper = model.predict_interval(rows).T
    assert (upper - lower)[2] > 1.5 * (upper - lower)[0]


@pytest.mark.filterwarnings("ignore::flexemble.UnfamiliarInputWarning")
def test_the_far_future_a_new_shop_and_no_date_stay_within_reason(panel, outcome):
    rows = pd.DataFrame(
        {"shop": ["shop 3", "new", "shop 3"], "date": ["2090-01-01", CUT, None], "discount": 0.1}
    )
    predicted = outcome.best.model.predict(rows)
    assert ((predicted > panel.y.min()) & (predicted < panel.y.max())).all()


def test_a_trend_is_carried_forward_and_effects_multiply(make_panel):
    train, later = last_split(make_panel(growth=0.02))

    def loss(**params):
        return rmse(Trend(train, TrendSettings(**params)).predict(later)[:, 0] - later.y)

    assert loss(multiplies=True, slope_share=1) < 0.8 * loss(multiplies=True, slope_share=0)
    assert loss(multiplies=True) < 0.7 * loss(multiplies=False)


def test_recent_rows_count_more_once_an_effect_has_turned(make_panel):
    frame = make_panel()
    frame["y"] = frame.discount * np.where(frame.date < "2019", 1, -1)
    train, later = last_split(frame)

    def loss(**params):
        fit = fitted("linear", {"view": "linear", "pairs": 0, "clocks": "hidden", **params}, train)
        return rmse(fit.predict(later)[:, 0] - later.y)

    assert loss(half_life=1) < 0.5 * loss()


def test_a_column_that_only_tells_the_time_stops_at_its_range(make_panel):
    train, later = last_split(make_panel().assign(year=lambda frame: frame.date.dt.year))
    fit = fitted("linear", {"view": "linear", "pairs": 0}, train)
    far = later.take(np.arange(len(later)))
    far.features[:, train.feature_names.index("year")] += 50
    np.testing.assert_allclose(fit.predict(far), fit.predict(later), atol=1e-6)


@pytest.mark.parametrize("months", [9, 40])
def test_every_member_in_time_is_saved_faithfully(make_panel, months):
    train, later = last_split(make_panel(months=months), horizon="60d")
    configurations = portfolio(built_in_families().values(), Workload(train))
    in_time = [c for c in configurations if "clocks" in c.params]
    assert len(in_time) == 4
    for configuration in in_time:
        fit = fitted(configuration.family, configuration.params, train)
        saved = export(fit).predict(later.features)
        np.testing.assert_allclose(saved, fit.predict(later), atol=2e-3)


def test_a_date_that_may_only_describe_rows_does_not_cost_the_past(fit_table):
    def staff(count, seed):
        rng = np.random.default_rng(seed)
        days = rng.integers(3000, size=count)
        pay = 0.02 * days + 40 * (days > 2500) + rng.normal(size=count)
        hired = pd.Timestamp("2000-01-01") + pd.to_timedelta(days, "D")
        return pd.DataFrame({"hired": hired, "grade": rng.random(count), "y": pay})

    outcome = fit_table(staff(3000, 0), trials=4, method="ensemble")
    assert len(outcome.scored_rows) < 3000  # It was validated on later rows.
    for trial in outcome.trials:
        assert not {"half_life", "trend", "clocks"} & trial.params.keys()
    others = staff(500, 1)
    assert (outcome.best.model.predict(others) - others.y).std() < 0.15 * others.y.std()


@pytest.mark.parametrize("family", ["linear", "spline"])
def test_columns_that_were_nearly_copies_may_part_later(panel, family):
    noise = np.random.default_rng(0).normal(size=len(panel))
    gap = np.where(panel.date < panel.date.max(), 1e-4, 0.05)
    frame = panel.assign(y=panel.y + 50 * noise, advertised=panel.discount + gap * noise)
    train, later = last_split(frame)
    [params] = built_in_families()[family].first_configurations(Workload(train)).values()
    assert rmse(fitted(family, params, train).predict(later)[:, 0] - later.y) < later.y.std()


def test_a_large_batch_keeps_its_order(panel, outcome):
    model = outcome.best.model
    rows = panel.sample(3 * CHUNK_ROWS, replace=True, random_state=0)
    expected = pd.concat(
        [pd.Series(model.predict(part), part.index) for _, part in panel.groupby("shop")]
    )
    np.testing.assert_allclose(model.predict(rows), expected[rows.index], rtol=1e-5)
