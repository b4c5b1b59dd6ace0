"""What earlier releases stored must still load, predict, be challenged and resume."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import flexemble
from flexemble.cli import main
from flexemble.tracking.evidence import load_evidence
from flexemble.tracking.known_rows import digest_rows

pytestmark = pytest.mark.usefixtures("single_jobs_inline")

ARCHIVES = sorted(Path(__file__).parent.glob("format_*.tar.xz"))
MODELS = ["blend", "booster", "classifier", "dated", "grouped"]


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.split(".")[0])
def project(request, tmp_path_factory, monkeypatch):
    """The release's project folder, far from where it was made. Gives what it recorded."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    monkeypatch.setenv("FLEXEMBLE_HOME", str(folder / "home"))
    return json.loads(Path("expected.json").read_text())


def assert_same(predicted, expected):
    if isinstance(expected[0], str):
        assert list(predicted) == expected
    else:
        np.testing.assert_allclose(predicted, expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_predicts_as_it_did_and_after_saving_it_again(project, name, tmp_path):
    expected, rows = project["models"][name], pd.read_csv("rows.csv")
    flexemble.Model.load(Path("saved", name)).save(tmp_path)
    for folder in (Path("saved", name), tmp_path):
        model = flexemble.Model.load(folder)
        assert_same(model.predict(rows), expected["predictions"])
        if "probabilities" in expected:
            assert_same(model.predict_proba(rows), expected["probabilities"])
        else:
            assert_same(model.predict_interval(rows, 0.9), expected["intervals"])


@pytest.mark.parametrize("name", MODELS)
def test_a_registered_model_predicts_as_it_did(project, name):
    expected, rows = project["models"][name]["predictions"], pd.read_csv("rows.csv")
    assert_same(flexemble.load(f"{name}/1").predict(rows), expected)
    assert_same(mlflow.pyfunc.load_model(f"models:/{name}/1").predict(rows), expected)


def evidence_of(name):
    client = mlflow.MlflowClient()
    run_id = client.get_model_version(name, "1").run_id
    [folder] = Path("mlruns").glob(f"*/{run_id}/artifacts/evidence")
    return folder


@pytest.mark.parametrize("name", MODELS)
def test_each_training_row_finds_the_prediction_that_was_stored_for_it(project, name):
    folder, table = evidence_of(name), pd.read_csv("flats.csv")
    with np.load(folder / "rows.npz") as stored:
        scored = stored["scored"]
    digests = digest_rows(flexemble.load(f"{name}/1").encode(table))

    _, known = load_evidence(folder)
    entries = known.find_held_out(digests, None)

    assert known.has(digests).all()
    assert set(np.flatnonzero(entries >= 0)) == set(scored)
    for path in folder.glob("*.npy"):
        np.testing.assert_array_equal(known.held_out[path.stem][entries[scored]], np.load(path))


@pytest.mark.parametrize(
    ("name", "validation"),
    [("booster", {}), ("dated", {"time": "listed"}), ("grouped", {"group": "agent"})],
)
def test_a_champion_beats_a_poor_challenger_and_yields_to_a_better_one(project, name, validation):
    limits = {"max_trees": 6, "max_depth": 3} if name == "booster" else {"max_trees": 2}
    options = {"name": name, "drop": "grade", "folds": 3, "jobs": 1, **limits, **validation}
    later = pd.read_csv("later.csv")
    later["agent"] += " (new)"

    both = pd.concat([pd.read_csv("flats.csv"), later], ignore_index=True)
    slow = {"method": "traditional", "ranges": {"learning_rate": (0.01, 0.02)}}
    poor = flexemble.train(both, "price", trials=2, **slow, **options)
    assert not poor.promoted and "worse" in poor.reason

    dearer = later.assign(price=later.price + 5 * later.area)
    better = flexemble.train(dearer, "price", trials=6, **options)
    assert better.promoted, better.reason


@pytest.mark.parametrize("name", ["interrupted-blend", "interrupted-booster"])
def test_an_interrupted_run_resumes_and_repeats_no_trial(project, name):
    run_id = project["interrupted"][name]
    journal = Path("home/runs", run_id, "journal/trials.jsonl").read_text().splitlines()
    finished = {entry["number"]: entry["seconds"] for entry in map(json.loads, journal)}

    result = flexemble.train("flats.csv", resume=run_id, trials=len(finished) + 3)

    assert (result.run_id, result.name, result.promoted) == (run_id, name, True)
    assert result.score < 0.5 * result.baseline_score
    logged = mlflow.MlflowClient().download_artifacts(run_id, "trials.json")
    seconds = pd.read_json(logged, orient="split").set_index("number")["seconds"]
    assert dict(seconds[list(finished)]) == pytest.approx(finished)
    assert len(seconds) <= len(finished) + 3


@pytest.mark.parametrize("name", MODELS)
def test_a_registered_model_is_refitted_with_its_own_members(project, name):
    both = pd.concat([pd.read_csv("flats.csv"), pd.read_csv("later.csv")], ignore_index=True)
    result = flexemble.train(both, refit=f"{name}/1", jobs=1, folds=2)
    assert result.model.blend.weights == pytest.approx(flexemble.load(f"{name}/1").blend.weights)
    assert result.version == 2 and result.score < result.baseline_score


def recover_prices(folder, input_hashes):
    """Try every price, to the cent, against every hash in the evidence."""
    with np.load(folder / "rows.npz") as stored:
        hashes = np.concatenate([a for a in stored.values() if a.dtype == np.uint64])
    prices = np.arange(100_000) / 100
    recovered = []
    for row in input_hashes:
        guesses = pd.util.hash_pandas_object(pd.DataFrame({0: row, 1: prices}), index=False)
        recovered += list(prices[np.isin(guesses, hashes)])
    return recovered


def test_scrubbing_hides_the_targets_and_promotion_goes_on(project, capsys):
    client, folder = mlflow.MlflowClient(), evidence_of("blend")
    with np.load(folder / "rows.npz") as stored:
        input_hashes = stored["inputs"][:5]
    flats = pd.read_csv("flats.csv")
    assert recover_prices(folder, input_hashes) == list(flats["price"][:5])
    unfinished = Path("home/runs/unfinished")
    shutil.copytree(folder, unfinished / "artifacts/evidence")
    (unfinished / "start.json").write_text("{}")
    client.delete_experiment(client.get_experiment_by_name("classifier").experiment_id)

    assert main(["scrub"]) == main(["scrub"]) == 0

    assert re.findall(r"\d+", capsys.readouterr().out) == ["6", "0"]
    assert recover_prices(folder, input_hashes) == []
    for evidence in Path().rglob("evidence"):
        assert {path.name for path in evidence.iterdir()} == {"terms.json", "rows.npz"}
        with np.load(evidence / "rows.npz") as stored:
            assert not {"inputs", "whole", "groups"} & set(stored)
    options = {"drop": "grade", "method": "traditional", "max_depth": 3, "folds": 3, "jobs": 1}
    ranges = {"learning_rate": (0.0001, 0.0002)}
    poor = flexemble.train(flats, "price", name="blend", trials=2, ranges=ranges, **options)
    assert "same 300 held-out rows" in poor.reason and "worse" in poor.reason
