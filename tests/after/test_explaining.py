from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from flexemble import Model, UserError
from flexemble.problem.metrics import METRICS
from flexemble.reporting.effects import measure_effects, segments_of, worst_segments
from flexemble.runtime import shapley
from flexemble.runtime.questions import PredictOptions


def by_definition(model, row):
    """The mean of each column's step over every order in which the columns can be replaced."""
    background = model.explainer.background
    totals = np.zeros(len(row))
    orders = list(permutations(range(len(row))))
    for order in orders:
        mixed = background.copy()
        means = [model.outputs(mixed).mean()]
        for column in order:
            mixed[:, column] = row[column]
            means.append(model.outputs(mixed).mean())
        totals[list(order)] += np.diff(means)
    return totals / len(orders)


@pytest.mark.parametrize(("evaluations", "tolerance"), [(2400, 1e-4), (400, 0.03)])
def test_contributions_are_shapleys(regressor, flats, monkeypatch, evaluations, tolerance):
    monkeypatch.setattr(shapley, "WANTED_EVALUATIONS", evaluations)
    model, row = replace(regressor), flats(1, seed=3)
    exact = by_definition(model, model.inputs(row)[0])
    errors = model.explain(row).iloc[0, 1:] - exact
    assert np.abs(errors).sum() < tolerance * np.abs(exact).sum()


@pytest.mark.filterwarnings("ignore::flexemble.UnfamiliarInputWarning")
def test_rows_add_up_and_repeat_alone_or_after_saving(regressor, classifier, flats, tmp_path):
    rows = flats(6, seed=1).set_axis(list("abcdef"))
    rows.loc["b", ["city", "area"]] = "Pune", None
    for model, predicted in [
        (regressor, regressor.predict(rows)),
        (classifier, classifier.predict_proba(rows)[:, 0]),  # The rarer class is the positive.
    ]:
        table = model.explain(rows)
        assert list(table) == ["base", "area", "age", "city", "lift", "noise"]
        np.testing.assert_allclose(table.sum(axis=1), predicted, rtol=1e-6, atol=1e-9)
        assert table.area.abs().mean() > 10 * table.noise.abs().mean()
        model.save(tmp_path)
        alone = Model.load(tmp_path).explain(rows.loc[["c"]])
        pd.testing.assert_frame_equal(alone, table.loc[["c"]], atol=1e-6 * predicted.max())


def test_the_largest_reasons_and_the_rest_add_up(regressor, flats):
    reply = regressor.answer(flats(4), PredictOptions(explain=2)).as_columns()
    parts = ("base", "contribution_1", "contribution_2", "rest")
    np.testing.assert_allclose(sum(reply[part] for part in parts), reply["prediction"])
    assert (abs(reply["contribution_1"]) >= abs(reply["contribution_2"])).all()
    assert set(reply["reason_1"]) <= {"area", "city"}
    with pytest.raises(UserError, match="Refit it"):
        replace(regressor, profile=None).explain(flats(1))


def test_the_background_holds_no_training_value(regressor, flats):
    assert not np.isin(regressor.explainer.background[:, 0], np.float32(flats().area)).any()
    assert np.isnan(regressor.explainer.background[:, 1]).sum() == 3  # A fifth of `age` is missing.


def test_effects_have_directions_and_a_linear_model_its_coefficients(regressor, flats, fit_table):
    rows = regressor.inputs(flats(100))
    area, age, city = measure_effects(regressor, rows, ["area", "age", "city"])
    assert "raise" in area.direction and "lower" in age.direction and "both" not in age.direction
    assert city.direction.startswith("highest for Oslo")
    frame = flats().assign(y=lambda frame: 7 - 2.5 * frame.area)
    linear = fit_table(frame, families=["linear"], trials=1).best.model
    assert measure_effects(linear, rows, ["area"])[0].direction == "lowers it by 2.5 a unit"


def test_the_segment_with_the_largest_errors_is_found(regressor, flats):
    frame = flats(2000, seed=1)
    inputs = regressor.inputs(frame)
    y = frame.y.to_numpy() + 100 * (frame.city == "Rome").to_numpy()
    segments = {name: segments_of(regressor.schema, inputs, name) for name in ("area", "city")}
    worst = worst_segments(segments, METRICS["rmse"], y, regressor.outputs(inputs)).iloc[0]
    assert (worst.column, worst.segment) == ("city", "Rome") and worst.times > 2
