import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flexemble.options import TableOptions
from flexemble.problem.loading import load_for_metric
from flexemble.problem.metrics import find_metric
from flexemble.problem.periods import latest_periods
from flexemble.problem.validation import FoldCounts, validate

DAY = 86_400


def load(source, resumed=None, **options):
    return load_for_metric(source, TableOptions.parse(target="y", **options), None, resumed)


def validation_of(frame, **options):
    table = load(frame, **options)
    return validate(table, find_metric(None, table.target), FoldCounts(5, 5), 0)


ARRANGEMENTS = {
    "entity by entity": lambda frame: frame,
    "newest first": lambda frame: frame[::-1],
    "interleaved": lambda frame: frame.sort_values("date"),
    "an index": lambda frame: frame.set_index("date"),
    "periods": lambda frame: frame.set_index("date").to_period("M"),
    "two levels": lambda frame: frame.set_index(["date", "shop"]),
    "plain dates": lambda frame: frame.assign(date=frame.date.dt.date).set_index("date"),
}


@pytest.mark.parametrize("through_parquet", [False, True])
@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_time_order_is_found_however_rows_come(make_panel, tmp_path, arrangement, through_parquet):
    panel = make_panel()
    source = ARRANGEMENTS[arrangement](panel)
    if through_parquet:
        source.to_parquet(source := tmp_path / "panel.parquet")
    table = load(source)
    expected = dict(zip(panel.y, panel.date.map(pd.Timestamp.timestamp), strict=True))
    assert table.times.tolist() == [expected[y] for y in table.y]


def test_birth_dates_are_no_time(make_panel):
    table = load(make_panel().rename(columns={"date": "Date of birth"}))
    assert table.time is table.undecided_time is None


def test_shuffled_rows_are_put_in_time_order_only_if_shuffling_flatters(make_panel, fit_table):
    drifting = make_panel(growth=0.03).sample(frac=1, random_state=0)
    assert "later period" in fit_table(drifting, trials=1).validation
    assert "cross-validation" in fit_table(drifting, trials=1, time_order=False).validation
    for seed in range(5):
        unrelated = np.random.default_rng(seed).permutation(drifting.date)
        assert "cross-validation" in fit_table(drifting.assign(date=unrelated), trials=1).validation


def test_a_run_that_began_on_shuffled_rows_finds_its_table_again(make_panel):
    began = load(make_panel(), time_order=False)
    resumed = load(make_panel(), resumed=began.fingerprint)
    assert resumed.fingerprint == began.fingerprint and resumed.time is None


def test_entities_and_clocks_are_found(make_panel):
    frame = make_panel().assign(year=lambda frame: frame.date.dt.year)
    rows = validation_of(frame).problem.rows
    names = np.array(rows.feature_names)
    assert names[list(rows.timeline.entities)].tolist() == ["shop"]
    assert "year" in names[list(rows.timeline.clocks)]
    assert "discount" not in names[list(rows.timeline.clocks)]


def test_periods_are_as_long_as_the_horizon_and_the_default_is_stated(make_panel):
    panel = make_panel()
    assert any("up to 180d" in note for note in load(panel).notes)
    validation = validation_of(panel, horizon="90d")
    assert "of 90d" in validation.description and not validation.notes
    for fold in validation.problem.folds:
        assert panel.date[fold.valid].nunique() in (3, 4)
        assert panel.date[fold.train].max() < panel.date[fold.valid].min()


def test_a_short_history_is_named(make_panel):
    (season,) = validation_of(make_panel(months=9), horizon="60d").notes
    assert "has not seen the season ahead" in season
    (horizon,) = validation_of(make_panel(months=24), horizon="700d").notes
    assert "not the whole horizon" in horizon


@given(
    st.lists(st.integers(0, 400), min_size=2, max_size=200, unique=True).map(np.array),
    st.integers(1, 500),
    st.integers(1, 8),
    st.integers(0, 400),
)
def test_periods_never_overlap_and_end_with_the_latest_row(times, horizon, count, reach):
    periods = latest_periods(times, horizon, count, reach)
    edges = np.ravel(periods)
    assert 1 <= len(periods) <= count and (np.diff(edges) >= 0).all()
    assert times.min() <= edges[0] and edges[-1] == times.max()
    assert all(0 < end - start <= horizon for start, end in periods)
