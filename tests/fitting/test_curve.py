import numpy as np
import pandas as pd
import pytest

from flexemble.fitting import curve


def test_the_score_allows_for_the_final_fit_having_more_rows(fit_table, make_frame, monkeypatch):
    frames = [make_frame(count=400, seed=seed) for seed in (1, 2, 3)]
    unseen = make_frame(count=3000)
    fitted = [fit_table(frame, trials=1, method="ensemble").best for frame in frames]
    actual = np.mean([np.sqrt(np.mean((b.model.predict(unseen) - unseen.y) ** 2)) for b in fitted])
    monkeypatch.setattr(curve, "ROWS", ())
    cautious = np.mean([fit_table(f, trials=1, method="ensemble").best.score for f in frames])
    assert cautious > 1.1 * actual
    assert np.mean([best.score for best in fitted]) == pytest.approx(actual, rel=0.07)


@pytest.mark.parametrize("law", [lambda n: 5 + 300 / n, lambda n: 7 / n, lambda n: n**-2.5])
def test_a_known_curve_is_followed_exactly(law):
    share = curve.share_gained(np.log2(law(50) / law(100)), 1.25)
    assert law(100) * (1 - share) == pytest.approx(law(125))


def test_no_allowance_is_made_in_time_order(fit_table, make_frame):
    frame = make_frame(count=400, noise=0).assign(day=pd.date_range("2024-01-01", periods=400))
    best = fit_table(frame, trials=3, method="ensemble", time="day").best
    assert best.score >= best.cv_score


def test_no_allowance_is_made_under_a_size_limit(fit_table, make_frame):
    best = fit_table(make_frame(count=400), trials=1, method="ensemble", max_size=20_000).best
    assert best.score >= best.cv_score


def test_half_the_rows_still_hold_every_class(make_rows):
    rows = make_rows(40, count=60)
    assert set(curve.halved(rows, 0).y) == set(rows.y)
    assert len(curve.halved(make_rows(count=60), 0)) == 30


def test_a_slope_counts_only_as_far_as_resamples_agree_on_it():
    whole, wobble = np.ones(41), np.append(0, np.tile([-1, 1], 20))
    assert curve.trusted_slope(2 * whole, whole) == pytest.approx(1)
    assert 0.8 < curve.trusted_slope(2 + 0.4 * wobble, whole) < 0.95
    assert curve.trusted_slope(1.1 + 0.2 * wobble, whole) == 0
    assert curve.trusted_slope(whole, 2 * whole) == curve.trusted_slope(whole, 0 * whole) == 0
