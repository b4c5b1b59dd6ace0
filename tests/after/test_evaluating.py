import json
from dataclasses import replace

import mlflow
import numpy as np
import pytest
from sklearn import metrics

import flexemble
from flexemble import UserError, cli
from flexemble.monitoring import reading
from flexemble.tables import request
from flexemble.tracking.spark import struct_for

pytestmark = pytest.mark.usefixtures("single_jobs_inline")

BREAKAGES = {
    "area": lambda frame: frame.area * 10.76,
    "city": lambda frame: frame.city.replace("Bern", "Berne"),
    "age": lambda frame: np.nan,
}


def test_scores_are_scikit_learns_with_errors_of_the_right_size(regressor, classifier, flats):
    frame = flats(2000, seed=1)
    found = flexemble.evaluate(regressor, frame, by="city")
    rmse = found.scores.iloc[0]
    errors = regressor.predict(frame) - frame.y
    assert rmse.score == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert rmse.standard_error == pytest.approx((errors**2).sem() / 2 / rmse.score, rel=0.4)
    assert rmse.training_score == regressor.record.score and not found.is_worse
    assert 0.85 < found.coverage < 0.97
    oslo = found.segments.set_index("segment").score["Oslo"]
    assert oslo == pytest.approx(np.sqrt(np.mean(errors[frame.city == "Oslo"] ** 2)))

    frame["y"] = np.where(frame.y > 500, "Dear", "fair")
    found = flexemble.evaluate(classifier, frame, by="area")
    auc = metrics.roc_auc_score(frame.y == "Dear", classifier.predict_proba(frame)[:, 0])
    assert found.scores.set_index("metric").score["auc"] == pytest.approx(auc)
    assert len(found.calibration) == 10 and found.segments.rows.sum() == 2000
    with pytest.raises(UserError, match="'free' is none of the model's classes"):
        flexemble.evaluate(classifier, frame.assign(y="free"))


def test_fresh_rows_seldom_raise_a_flag(regressor, flats):
    files = [flats(200, seed) for seed in range(1, 31)] + [flats(30_000, 99)]
    found = [flexemble.evaluate(regressor, frame.drop(columns="y")) for frame in files]
    assert sum(bool(each.drifted or each.prediction_drift) for each in found) <= 2
    assert found[0].scores.empty and "there are no scores" in str(found[0])


def test_many_levels_weights_and_undefined_targets_raise_no_flag(fit_table, flats):
    def table(count, seed):
        frame, rng = flats(count, seed), np.random.default_rng(seed)
        is_noisy = rng.random(count) < 0.5
        y = (frame.y + 2000 + 300 * is_noisy * rng.normal(size=count)).abs()
        shops = [f"s{number}" for number in rng.integers(800, size=count)]
        return frame.assign(shop=shops, y=y, share=np.where(is_noisy, 0.01, 1))

    options = {"weight": "share", "metric": "gamma", "trials": 1, "method": "ensemble"}
    model = fit_table(table(2000, 0), **options).best.model
    later = table(2000, 1)
    later.loc[0, "y"] = 0
    found = flexemble.evaluate(model, later)
    assert found.drift.description.tolist() == []
    assert not found.is_worse and found.scored_rows == 1999
    assert found.scores.score[0] == pytest.approx(found.scores.training_score[0], rel=0.25)
    assert "1 row(s) are not scored, as gamma" in str(found)


@pytest.mark.parametrize("column", BREAKAGES)
def test_a_broken_column_ranks_before_one_that_the_model_ignores(regressor, flats, column):
    frame = flats(200, seed=1).assign(**{column: BREAKAGES[column]}, noise=5.0)
    found = flexemble.evaluate(regressor, frame)
    assert found.drifted == [column, "noise"] and found.is_worse
    assert bool(found.prediction_drift) or column != "area"


def test_a_file_read_in_parts_gives_the_same_and_a_sample_bounds_the_memory(
    regressor, flats, tmp_path, monkeypatch
):
    frame = flats(3000, seed=1).assign(age=np.nan)
    whole = flexemble.evaluate(regressor, frame)
    frame.rename(columns={"y": "Y"}).to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    monkeypatch.setattr(request, "BATCH_ROWS", 700)
    parts = flexemble.evaluate(regressor, tmp_path / "a.csv")
    np.testing.assert_allclose(parts.scores.score, whole.scores.score, rtol=1e-6)
    assert parts.drift.description.tolist() == whole.drift.description.tolist()
    monkeypatch.setattr(reading, "KEPT_OUTPUTS", 1000)
    sampled = flexemble.evaluate(regressor, frame)
    assert (sampled.rows, sampled.scored_rows, sampled.drifted) == (3000, 1000, ["age"])
    assert "Refit it" in str(flexemble.evaluate(replace(regressor, profile=None), frame))


def test_a_champion_is_watched_by_our_command_and_by_mlflows(flats, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    frame, later = (each.assign(y=(each.y > 400) * 1) for each in (flats(), flats(seed=1)))
    trained = flexemble.train(frame, "y", name="flats", method="ensemble", trials=2, jobs=1)
    later.to_csv("march.csv", index=False)
    later.assign(area=later.area * 10.76).to_csv("april.csv", index=False)
    assert cli.main(["evaluate", "flats", "march.csv", "--fail-on", "drift", "worse"]) == 0
    capsys.readouterr()
    assert cli.main(["evaluate", "flats", "april.csv", "--json", "--fail-on", "drift"]) == 3
    printed = json.loads(capsys.readouterr().out)
    assert printed["drifted"] == ["area"]

    client = mlflow.MlflowClient()
    run = client.get_run(printed["run_id"])
    assert run.info.experiment_id == client.get_run(trained.run_id).info.experiment_id
    assert run.data.params == {"model": "flats", "version": "1", "data": "april.csv"}
    model_id = client.get_model_version("flats", "1").source.removeprefix("models:/")
    linked = {metric.run_id for metric in client.get_logged_model(model_id).metrics}
    assert printed["run_id"] in linked

    # Where SHAP is installed, MLflow's own use of it fails on pandas 3's text columns.
    without_shap = {"log_model_explainability": False}
    result = mlflow.models.evaluate(
        "models:/flats/1",
        later,
        targets="y",
        model_type="classifier",
        evaluator_config=without_shap,
    )
    auc = metrics.roc_auc_score(later.y, trained.model.predict_proba(later)[:, 1])
    assert result.metrics["roc_auc"] == pytest.approx(auc) and "accuracy_score" in result.metrics

    params, struct = struct_for("models:/flats/1", {"explain": 1})
    columns = mlflow.pyfunc.load_model("models:/flats/1").predict(later[:2], params).columns
    assert [field.split("`")[1] for field in struct.split(", ")] == list(columns)
    assert "`probability_1`: double" in struct and "`reason_1`: string" in struct
