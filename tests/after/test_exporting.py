import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import xgboost

import flexemble
from flexemble import UserError
from flexemble.exporting import raw_columns

pytestmark = pytest.mark.filterwarnings("ignore::flexemble.UnfamiliarInputWarning")


def run(path, frame):
    """As a program in another language would: nothing but the documented input types."""
    session = onnxruntime.InferenceSession(path)
    feeds = {}
    for name in (each.name for each in session.get_inputs()):
        cells = frame[name]
        if cells.dtype.kind == "M":
            feeds[name] = (cells - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        elif cells.dtype.kind in "OU":
            feeds[name] = cells.fillna("").to_numpy(object)
        else:
            feeds[name] = cells.to_numpy(float)
    return session.run(None, feeds)


def with_more_kinds(frame):
    rng = np.random.default_rng(len(frame))
    sold = pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(40_000, size=len(frame)), "h")
    shop = rng.integers(50, size=len(frame))
    frame = frame.assign(sold=sold, v1=[f"{'ab'[n % 2]} shop {n}" for n in shop])
    return frame.assign(y=frame.y + 50 * (sold.day_of_week == 5) + 80 * (shop % 2) + 100)


@pytest.mark.parametrize(
    "options",
    [{"trials": 6}, {"quantiles": [0.1, 0.5]}, {"exposure": "area"}, {"metric": "rmsle"}],
)
def test_one_onnx_file_predicts_from_raw_columns(fit_table, flats, tmp_path, options):
    options = {"trials": 2, "time_order": False, "method": "ensemble", "folds": 2} | options
    model = fit_table(with_more_kinds(flats()), **options).best.model
    flexemble.export(model, tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx")
    rows = with_more_kinds(flats(300, seed=1))
    usual = rows[:5].copy()
    rows.loc[::7, "city"] = "Pune"
    rows.loc[::9, ["noise", "sold", "v1"]] = None
    rows.loc[::11, "age"] = 1e6
    for frame in (rows, usual):
        predicted = run(tmp_path / "model.onnx", frame)[0]
        np.testing.assert_allclose(predicted, model.predict(frame), atol=1e-5 * rows.y.std())
    if "exposure" in options:
        assert np.isnan(run(tmp_path / "model.onnx", usual[:2].assign(area=[np.nan, -1]))[0]).all()


def test_a_classifiers_file_gives_its_labels_at_its_threshold(classifier, flats, tmp_path):
    flexemble.export(classifier, tmp_path / "model.onnx")
    rows = flats(500, seed=1)
    labels, probabilities = run(tmp_path / "model.onnx", rows)
    assert labels.tolist() == classifier.predict(rows).tolist()
    np.testing.assert_allclose(probabilities, classifier.predict_proba(rows), atol=1e-6)


def test_what_cannot_be_exported_is_named_and_a_wrong_file_is_not_written(
    fit_table, flats, regressor, tmp_path, monkeypatch
):
    remarks = [f"flat {n} has a {'fine' if n % 3 else 'poor'} view" for n in range(600)]
    model = fit_table(flats().assign(remark=remarks), max_trees=2, trials=3).best.model
    for kind, name in [("onnx", "a.onnx"), ("xgboost", "a.json")]:
        with pytest.raises(UserError, match="'remark'"):
            flexemble.export(model, tmp_path / name, kind)
    with pytest.raises(UserError, match="not one plain booster"):
        flexemble.export(regressor, tmp_path / "a.json", "xgboost")
    monkeypatch.setattr(raw_columns, "LARGEST_FEATURE", 100)
    with pytest.raises(UserError, match="would not predict"):
        flexemble.export(regressor, tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "name"),
    [({}, "a.ubj"), ({"metric": "gamma"}, "a.json"), ({"quantiles": [0.2, 0.8]}, "a.json")],
)
def test_stock_xgboost_reads_a_frame_of_categories_by_their_names(
    fit_table, flats, tmp_path, options, name
):
    frame = flats().assign(y=lambda frame: frame.y + 100)
    model = fit_table(frame, max_splits=40, trials=4, **options).best.model
    flexemble.export(model, tmp_path / name, "xgboost")
    stock = xgboost.Booster(model_file=tmp_path / name)
    rows = flats(200, seed=1).drop(columns="y").query("city != 'Bern'").astype({"city": "category"})
    matrix = xgboost.DMatrix(rows, enable_categorical=True)
    theirs = np.sort(stock.predict(matrix).reshape(len(rows), -1), axis=1)
    np.testing.assert_allclose(theirs, model.outputs(model.inputs(rows)), rtol=1e-4)
    margins = stock.predict(matrix, output_margin=True)
    np.testing.assert_allclose(stock.predict(matrix, pred_contribs=True).sum(-1), margins, 1e-4)
    codes = model.encode(rows.assign(city="Pune"))
    as_rare = xgboost.Booster(model_file=bytearray(model.booster)).inplace_predict(codes)
    for level in ("Aarhus", "Osl", "Pune", "zürich"):
        unseen = rows.assign(city=pd.Categorical([level] * len(rows)))
        with pytest.raises(xgboost.core.XGBoostError, match="not in the training set"):
            stock.predict(xgboost.DMatrix(unseen, enable_categorical=True))
    other = rows.assign(city=pd.Categorical(["(other)"] * len(rows)))
    as_other = stock.predict(xgboost.DMatrix(other, enable_categorical=True))
    np.testing.assert_allclose(as_other, as_rare, rtol=0.03, atol=0.1 * frame.y.std())
