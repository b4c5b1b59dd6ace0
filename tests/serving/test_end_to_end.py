"""From a table to a registered, served model, with one answer through every interface."""

import io
import json
import os
import subprocess
import sys

import mlflow
import numpy as np
import pandas as pd
import pytest

import flexemble
from flexemble import cli
from flexemble.runtime.questions import PredictOptions


def make_table(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(20, 200, rows),
            "rooms": rng.integers(1, 7, rows),
            "zip": rng.choice(["007", "7", "Oslo", None], rows),
            "garden": rng.random(rows) < 0.4,
            "sold": rng.choice(pd.date_range("2020", "2024").strftime("%Y-%m-%d"), rows),
        }
    )
    value = 3 * frame["area"] + 90 * (frame["zip"] == "007") + 40 * frame["garden"]
    words = ["bright", "damp", "très", "calme", "loft,", "NEW", "view!", "海", '"quiet"']
    frame["remark"] = [" ".join(rng.choice(words, 5)) for _ in range(rows)]
    value -= 80 * frame["remark"].str.contains("damp")
    frame.loc[rng.random(rows) < 0.05, "remark"] = None
    frame.loc[rng.random(rows) < 0.1, "area"] = np.nan
    return frame, value + rng.normal(0, 10, rows)


@pytest.fixture
def store(tmp_path, monkeypatch):
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", uri)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_every_interface_gives_the_same_predictions(task, store, tmp_path, start_server):
    frame, value = make_table(300, seed=0)
    if task == "regression":
        frame["y"], settings = value, {"method": "ensemble"}
    else:
        frame["y"] = pd.qcut(value, 3, ["cheap", "fair", "dear"])
        settings = {"method": "flexible", "max_trees": 8}
    frame.to_csv("houses.csv", index=False)
    result = flexemble.train("houses.csv", target="y", trials=6, jobs=1, folds=3, **settings)

    new, new_value = make_table(80, seed=1)
    new.loc[0, "zip"] = "never seen"
    new.to_csv("new.csv", index=False)
    records = json.loads(new.to_json(orient="records", double_precision=15))
    params = {"interval": 0.9} if task == "regression" else {"probabilities": True}
    model = result.model
    if task == "regression":
        assert model.schema.vocabularies
        numbers, tolerance = model.predict_interval(new, 0.9), 1e-5 * value.std()
        assert np.corrcoef(model.predict(new), new_value)[0, 1] > 0.7
    else:
        numbers, tolerance = model.predict_proba(new), 1e-5
        assert len(set(model.predict(new))) == 3
    expected = pd.DataFrame(numbers)
    expected.insert(0, "prediction", model.predict(new))

    def check(table):
        table = pd.DataFrame(table).set_axis(expected.columns, axis=1)
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=0, atol=tolerance)

    loaded = flexemble.load("houses")
    check(
        loaded.answer(
            records, PredictOptions(task != "regression", params.get("interval"))
        ).as_columns()
    )
    check(mlflow.pyfunc.load_model("models:/houses@champion").predict(new, params=params))
    flags = ["--interval", "0.9"] if task == "regression" else []
    command = [sys.executable, "-m", "flexemble", "predict", "houses", "new.csv", *flags]
    check(pd.read_csv(io.BytesIO(subprocess.check_output(command, env=os.environ))))

    def as_rows(reply):
        assert (reply["model"], reply["version"]) == ("houses", result.version)
        others = reply.get("probabilities") or zip(reply["lower"], reply["upper"], strict=True)
        return [[first, *rest] for first, rest in zip(reply["predictions"], others, strict=True)]

    with start_server("flexemble", "houses", folder=tmp_path) as server:

        def ask(body):
            return as_rows(server.post("/predict", params=params, json=body).json())

        check(ask(records))
        check([ask([record])[0] for record in records])
        body = {"dataframe_records": records, "params": params}
        check(server.post("/invocations", json=body).json()["predictions"])
        assert server.post("/predict", params=params, json=[]).json()["predictions"] == []

        # Reasons too are the same everywhere, and a long request for them waits or is refused.
        few = records[:3]
        reasons = pd.DataFrame(model.answer(few, PredictOptions(explain=2)).as_columns())
        served = server.post("/predict?explain=2", json=few).json()
        assert served["reasons"] == reasons[["reason_1", "reason_2"]].to_numpy().tolist()
        np.testing.assert_allclose(served["rest"], reasons.rest, atol=tolerance)
        padded = [record | {"padding": "x" * 9000} for record in few]
        assert server.post("/predict?explain=2", json=padded).json() == served
        refused = server.post("/predict?explain=2", json=few * 700)
        assert refused.status_code == 413 and "rows to explain" in refused.text

    pyfunc = mlflow.pyfunc.load_model("models:/houses@champion")
    new[:3].to_csv("few.csv", index=False)
    assert cli.main(["predict", "houses", "few.csv", "--explain", "2", "-o", "why.csv"]) == 0
    for table in (pyfunc.predict(new[:3], {"explain": 2}), pd.read_csv("why.csv")):
        pd.testing.assert_frame_equal(
            table[list(reasons)], reasons, check_dtype=False, atol=tolerance
        )
