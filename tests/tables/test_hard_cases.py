"""Tables that have hurt users of similar tools, through training, saving, pyfunc and HTTP."""

import csv
import json
import time
from contextlib import ExitStack
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import flexemble
from flexemble.cli import main
from flexemble.options import Options
from flexemble.tables import load_training_table
from flexemble.tuner import Tuner

pytestmark = pytest.mark.usefixtures("single_jobs_inline")

QUICK = {"trials": 4, "jobs": 1, "folds": 3}
BOOSTER = {"method": "traditional", "max_trees": 4, "ranges": {"learning_rate": (0.8, 1)}}
MARKUP = "<script>alert(1)</script>[/b]"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
            patch.setenv(variable, f"sqlite:///{folder}/mlflow.db")
        yield folder


@pytest.fixture(scope="module")
def everywhere(store, start_server):
    """Train, and check that each interface predicts `new` alike. One server follows the alias."""
    servers = []

    def serve(version):
        assert main(["promote", "hard", str(version)]) == 0
        if not servers:
            servers.append(stack.enter_context(start_server("flexemble", "hard", folder=store)))
        return servers[0]

    def check(data, new, **options):
        result = flexemble.train(data, "y", name="hard", promote=False, **QUICK | options)
        server, expected = serve(result.version), result.model.predict(new)
        new.to_csv("new.csv", index=False)
        assert main(["predict", "hard", "new.csv", "--output", "out.parquet"]) == 0
        answers = [
            pd.read_parquet("out.parquet")["prediction"].tolist(),
            flexemble.load("hard").predict(new).tolist(),
            np.ravel(mlflow.pyfunc.load_model("models:/hard@champion").predict(new)).tolist(),
        ]
        body, reply, deadline = json.dumps(new.to_dict("records")), {}, time.monotonic() + 120
        while reply.get("version") != result.version:
            assert time.monotonic() < deadline, reply
            time.sleep(0.1)
            headers = {"content-type": "application/json"}
            reply = server.post("/predict", content=body, headers=headers).json()
        for answer in (*answers, reply["predictions"]):
            if result.model.target.classes:
                assert answer == expected.tolist()
                assert type(answer[0]) is type(result.model.target.classes[0])
            else:
                np.testing.assert_allclose(answer, expected, atol=1e-4 * result.model.target.scale)
        return result, expected

    with ExitStack() as stack:
        yield check


def awkward_table(rows=150):
    """Features with every sort of trouble, the signal in them, and rows to predict."""
    rng = np.random.default_rng(0)
    x, account = rng.normal(size=rows), rng.integers(0, 2, rows)
    frame = pd.DataFrame(
        {
            "a[0] < b: c/d": x,
            'say "it\'s", 温度': rng.choice(["é", "ж", "=1+1"], rows),
            MARKUP: np.where(rng.random(rows) < 0.1, np.inf, rng.normal(size=rows)),
            "empty": None,
            "dirty": [*rng.normal(size=rows - 2).astype(str), "see notes", "<0.1"],
            "account": 2**60 + account,
        }
    )
    new = frame.tail(12).astype(object).reset_index(drop=True)
    new.iloc[0, :3] = [None, "never seen", -np.inf]
    return frame, x + 3 * account, new.iloc[:, ::-1].assign(extra="ignored")


def test_awkward_columns_with_a_tiny_target(everywhere):
    frame, signal, new = awkward_table()
    frame.assign(y=np.where(np.arange(150) < 5, np.nan, signal * 1e-9)).to_csv("t.csv", index=False)
    result, predicted = everywhere("t.csv", new, trials=8)
    assert any("Left out 5 row(s)" in note for note in result.notes)
    assert result.score < 0.5 * result.baseline_score
    assert np.corrcoef(predicted[1:], signal[-11:])[0, 1] > 0.9
    report = Path(mlflow.artifacts.download_artifacts(f"runs:/{result.run_id}/report.html"))
    assert "alert(1)" in report.read_text()
    assert "<script>alert" not in report.read_text()


def test_labels_1_2_7_where_a_class_has_one_row(everywhere):
    frame, signal, new = awkward_table()
    labels = np.array([2, *np.where(signal > 1.5, 7, 1)[1:]])
    result, predicted = everywhere(frame.assign(y=labels), new, trials=8)
    assert result.model.classes_.tolist() == [1, 2, 7]
    assert np.mean(predicted == labels[-12:]) > 0.7
    assert any("--task regression" in note for note in result.notes)


def test_15_rows_of_one_feature_with_labels_that_look_like_code(everywhere):
    frame = pd.DataFrame({"x": np.arange(15.0), "y": np.repeat(["=1+1", "très bon", MARKUP], 5)})
    result, _ = everywhere(frame, frame[["x"]], method="ensemble")
    assert main(["predict", "hard", "new.csv", "--output", "out.csv"]) == 0
    cells = {cell for row in csv.reader(Path("out.csv").read_text().splitlines()) for cell in row}
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)
    report = Path(mlflow.artifacts.download_artifacts(f"runs:/{result.run_id}/report.html"))
    assert "<script>alert" not in report.read_text()


def test_2000_columns_of_200_rows_with_a_huge_target(everywhere):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2000))).add_prefix("x")
    frame = pd.concat([frame, (1e12 * (frame["x7"] + 5)).rename("y")], axis=1)
    result, _ = everywhere(frame, frame.head(3), trials=1, folds=2, **BOOSTER)
    assert result.score < result.baseline_score


def fit(frame, **options):
    settings = Options.parse(target="y", **QUICK | options)
    with Tuner(settings) as tuner:
        return tuner.fit(load_training_table(frame, settings))


def score(frame, **options):
    outcome = fit(frame, **options)
    return outcome.best.score / outcome.baseline_score


def test_rescaling_the_target_leaves_the_relative_loss():
    frame, signal, _ = awkward_table()
    blend = {"method": "ensemble", "trials": 1, "folds": 2}
    tiny, huge = (score(frame.assign(y=signal * unit), **blend) for unit in (1e-9, 1e12))
    assert tiny == pytest.approx(huge, rel=0.01)
    assert tiny < 0.5


def test_groups_with_random_labels_show_no_skill():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(20), 10)
    frame = pd.DataFrame(rng.normal(size=(20, 3))[group] + rng.normal(0, 0.01, (200, 3)))
    frame = frame.assign(who=group, y=rng.permutation(20)[group] % 2)
    assert score(frame, drop="who", **BOOSTER) < 0.6
    assert score(frame, group="who", **BOOSTER) > 0.9


def test_a_drifting_table_in_date_order_is_scored_on_later_rows():
    walk = np.random.default_rng(0).normal(size=300).cumsum()
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=300), "y": walk})
    later, shuffled = fit(frame, **BOOSTER), fit(frame, time_order=False, **BOOSTER)
    assert later.best.score > 1.5 * shuffled.best.score


def test_two_columns_with_one_name_are_refused_before_any_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    Path("t.csv").write_text("a,a,y\n" + "".join(f"{n},{n % 3},{n / 7}\n" for n in range(30)))
    assert main(["train", "t.csv", "--target", "y", "--jobs", "1"]) == 2
    assert "more than one column named 'a'" in capsys.readouterr().err
    assert not Path("mlflow.db").exists()
