"""The registered model, through MLflow alone."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

import flexemble
from flexemble.tracking import download, resolve

pytestmark = pytest.mark.usefixtures("single_jobs_inline")

WITHOUT_TRAINING_CODE = """
import json, sys
for name in ("flexemble", "xgboost", "lightgbm", "catboost", "sklearn", "onnx", "hyperopt"):
    sys.modules[name] = None
import mlflow.pyfunc, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
model.predict(model.input_example)
print(json.dumps(model.predict(pandas.read_csv(sys.argv[2])).tolist()))
"""


def test_it_accepts_what_it_was_trained_on(client, trained, houses):
    pyfunc = mlflow.pyfunc.load_model("models:/houses@champion")
    for rows in (
        houses,
        houses.assign(city=np.nan, rooms=None),
        houses.assign(area=100, city="Paris").iloc[:3, ::-1],
    ):
        np.testing.assert_array_equal(pyfunc.predict(rows), trained.model.predict(rows))
    bounds = pyfunc.predict(houses, params={"interval": 0.8})[["lower", "upper"]]
    np.testing.assert_array_equal(bounds, trained.model.predict_interval(houses, 0.8))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("numbered", [1, 0, 2, 3, "price"]),
        ("padded", ["area ", " rooms", "city", "noise", "price"]),
    ],
)
def test_it_takes_columns_under_their_own_labels_and_under_their_tidied_names(
    client, cli, houses, quick, tmp_path, name, labels
):
    frame = data = houses.set_axis(labels, axis=1)
    if name == "padded":
        frame.to_csv(data := tmp_path / "padded.csv", index=False)
    result = flexemble.train(data, "price", name=name, **quick)
    assert cli("register", result.run_id).status == 0  # This has no table to look at.
    tidied = frame.rename(columns=lambda label: str(label).strip())
    for version in (1, 2):
        pyfunc = mlflow.pyfunc.load_model(f"models:/{name}/{version}")
        for rows in (frame, tidied):
            np.testing.assert_array_equal(pyfunc.predict(rows), result.model.predict(frame))
    with pytest.raises(MlflowException, match=f"no column '{tidied.columns[0]}'"):
        pyfunc.predict(frame.iloc[:, 1:])


def test_a_classifier_gives_its_own_labels_and_probabilities(client, houses, quick):
    frame = houses.assign(price=pd.qcut(houses["price"], 3, ["<low>", "mid", "très"]))
    model = flexemble.train(frame, "price", name="grades", **quick).model
    pyfunc = mlflow.pyfunc.load_model("models:/grades@champion")
    assert list(pyfunc.predict(frame)) == list(model.predict(frame))
    detailed = pyfunc.predict(frame, params={"probabilities": True})
    assert list(detailed) == ["prediction", *(f"probability_{label}" for label in model.classes_)]
    np.testing.assert_array_equal(detailed.iloc[:, 1:], model.predict_proba(frame))


def test_it_needs_neither_flexemble_nor_training_libraries(client, trained, houses_csv, tmp_path):
    download(resolve("houses"), tmp_path)
    requirements = Path(tmp_path, "requirements.txt").read_text().split()
    names = {requirement.partition("==")[0] for requirement in requirements}
    assert names == {"mlflow", "numpy", "onnxruntime", "pandas", "pyarrow", "tzdata"}
    command = [sys.executable, "-c", WITHOUT_TRAINING_CODE, tmp_path, houses_csv]
    predictions = json.loads(subprocess.check_output(command))
    np.testing.assert_allclose(predictions, trained.model.predict(pd.read_csv(houses_csv)))


def test_mlflows_own_server_serves_it(client, trained, houses, processes):
    words = ("mlflow", "models", "serve", "-m", "models:/houses@champion", "--env-manager", "local")
    records = json.loads(houses.head(3).to_json(orient="records"))
    expected = trained.model.predict(records)
    with processes.serving(*words, health="ping") as site:

        def post(body, kind="application/json"):
            text = body if isinstance(body, str) else json.dumps(body)
            with urlopen(
                Request(f"{site}/invocations", text.encode(), {"Content-Type": kind})
            ) as r:
                return json.load(r)["predictions"]

        np.testing.assert_allclose(post({"dataframe_records": records}), expected)
        np.testing.assert_allclose(post({"inputs": records}), expected)
        np.testing.assert_allclose(post(houses.head(3).to_csv(index=False), "text/csv"), expected)
        [row] = post({"dataframe_records": records[:1], "params": {"interval": 0.9}})
        assert row["lower"] < row["prediction"] < row["upper"]
        with pytest.raises(HTTPError) as refusal:
            post({"dataframe_records": [records[0] | {"area": "large"}]})
        assert refusal.value.code == 400
        assert "Row 1" in refusal.value.read().decode()
