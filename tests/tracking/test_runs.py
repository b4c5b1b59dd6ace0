"""What a training run leaves in MLflow, and prints."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.figure import Figure

import flexemble
from flexemble.tracking import log_study
from flexemble.tracking.store import without_secrets

pytestmark = pytest.mark.usefixtures("single_jobs_inline")

ROOT = Path(__file__).parents[2]


def children(client, run_id):
    experiment = client.get_run(run_id).info.experiment_id
    found = client.search_runs([experiment], f"tags.`mlflow.parentRunId` = '{run_id}'")
    return {run.data.tags.get("flexemble.candidate"): run for run in found}


def table(client, run_id, name):
    return pd.read_json(client.download_artifacts(run_id, f"{name}.json"), orient="split")


def test_every_candidate_is_a_child_run_with_the_same_keys(client, trained):
    runs = children(client, trained.run_id)
    assert set(runs) == set(trained.leaderboard["candidate"])
    assert len(runs) > 1
    for row in trained.leaderboard.itertuples():
        run = runs[row.candidate]
        assert run.info.status == "FINISHED"
        assert sorted(run.data.params)[:3] == ["candidate", "heaviest", "members"]
        for key in ("score", "standard_error", "cv_score", "test_score", "latency_ms"):
            assert run.data.metrics[key] == getattr(row, key)
        assert len(client.get_metric_history(run.info.run_id, "fold_score")) == 3
        assert len(table(client, run.info.run_id, "members")) == row.members


def test_the_winner_and_the_deciding_score_come_first(client, trained):
    runs = children(client, trained.run_id)
    for rank, row in enumerate(trained.leaderboard.itertuples(), 1):
        run = runs[row.candidate]
        metrics = run.data.metrics
        gap = 100 * (row.score / trained.score - 1)
        mark = "winner" if rank == 1 else f"{gap:+.2f}%"
        assert run.info.run_name == f"{row.candidate} ({mark})"
        assert (metrics["rank"], metrics["gap_percent"]) == pytest.approx((rank, gap))
        score_key, gap_key = sorted(key for key in metrics if "/" in key)
        assert score_key.startswith("rmse - lower is better")
        assert (metrics[score_key], metrics[gap_key]) == pytest.approx((row.score, gap))
        assert run.data.tags["mlflow.note.content"]


def test_candidates_over_a_limit_are_marked_and_come_last(client, houses):
    options = {"max_size": 20_000, "trials": 5, "folds": 2, "jobs": 1, "register": False}
    result = flexemble.train(houses, "price", name="limited", **options)
    board = result.leaderboard
    assert board.within_limits.is_monotonic_decreasing and not board.within_limits.all()
    runs = children(client, result.run_id)
    for row in board.itertuples():
        assert ("over a limit" in runs[row.candidate].info.run_name) != row.within_limits


def test_the_parent_holds_every_trial_and_enough_to_repeat_it(client, trained, houses_csv):
    run = client.get_run(trained.run_id)
    assert run.info.status == "FINISHED"
    assert run.data.metrics["score"] == trained.score
    assert run.data.params.items() >= {"target": "price", "seed": "0", "trials": "5"}.items()
    assert run.data.tags["version.numpy"] == np.__version__
    trials = table(client, trained.run_id, "trials")
    assert len(trials) == trained.trials
    logged = client.get_metric_history(trained.run_id, "search/trial_score")
    assert sorted(point.step for point in logged) == sorted(trials.dropna(subset="score")["number"])
    assert run.data.metrics["search/best_score_by_second"] == pytest.approx(trials["score"].min())
    dataset = next(i.dataset for i in run.inputs.dataset_inputs if i.dataset.name == "houses.csv")
    assert dataset.digest == run.data.tags["flexemble.data"]
    assert "rooms" in dataset.schema
    assert mlflow.data.get_source(dataset).load() == str(houses_csv)


def test_the_test_score_is_the_models_own(trained, houses):
    test = houses.head(40).assign(area=lambda frame: frame["area"] + 0.5)
    errors = trained.model.predict(test) - test["price"]
    assert trained.test_score == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_no_raw_row_is_stored_and_nothing_is_left_on_disk(client, trained, houses, shared_folder):
    files = [path for path in (shared_folder / "mlruns").rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix in (".pkl", ".pickle")]
    stored = b"".join(path.read_bytes() for path in [*files, shared_folder / "mlflow.db"])
    for value in houses["noise"][:50]:
        assert f"{value:.6f}".encode() not in stored
    assert not any(value.tobytes() in stored for value in houses["price"].to_numpy()[:50])
    assert not (shared_folder / "home/runs" / trained.run_id).exists()


def test_the_print_out_says_what_won_and_what_to_do_next(trained):
    text = str(trained)
    for expected in (
        *trained.leaderboard["candidate"],
        "houses version 1 as champion",
        trained.link,
        "flexemble predict houses",
        "flexemble serve houses",
    ):
        assert expected in text


def test_a_run_nests_in_the_callers_and_leaves_its_state_alone(client, houses, quick):
    with mlflow.start_run(experiment_id=client.create_experiment("the caller's")) as outer:
        environment = {k: v for k, v in os.environ.items() if "MLFLOW" in k}
        result = flexemble.train(houses, "price", register=False, **quick)
        assert mlflow.active_run().info.run_id == outer.info.run_id
        assert mlflow.last_logged_model() is None
        assert {k: v for k, v in os.environ.items() if "MLFLOW" in k} == environment
        assert client.get_run(outer.info.run_id).info.status == "RUNNING"
    [nested] = children(client, outer.info.run_id).values()
    assert (nested.info.run_name, nested.info.run_id) == ("price", result.run_id)
    assert (result.version, result.promoted) == (None, False)
    assert not client.search_registered_models("name = 'price'")

    booster = children(client, result.run_id)[result.candidate]
    schedule = table(client, booster.info.run_id, "schedule")
    for name, values in schedule.drop(columns="tree").items():
        steps = client.get_metric_history(booster.info.run_id, f"tree.{name}")
        assert [point.value for point in steps] == pytest.approx(list(values))
        assert float(booster.data.params[f"tree_01.{name}"]) == pytest.approx(values[0], rel=1e-5)


def test_a_run_that_meets_no_limit_fails_and_registers_nothing(client, cli, houses_csv):
    words = ("--target", "price", "--trials", 2, "--max-trees", 2, "--max-size", 10, "--jobs", 1)
    assert cli("train", houses_csv, "--name", "tiny", *words).status == 2
    [run] = client.search_runs([client.get_experiment_by_name("tiny").experiment_id])
    assert run.info.status == "FAILED"
    assert run.data.tags["flexemble.error"]
    assert not client.search_registered_models("name = 'tiny'")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--target", "prize"], "price"),
        (["--target", "price", "--name", "a/b"], "name"),
        (["--target", "price", "--metric", "auc"], "auc"),
        (["--target", "price", "--test", "absent.csv"], "absent.csv"),
        (["--resume", "0123"], "no run 0123 to go on with"),
        (["--resume", "../0123"], "resume"),
        ([], "target"),
    ],
)
def test_bad_input_is_refused_before_a_store_exists(no_store, cli, houses_csv, words, cause):
    reply = cli("train", houses_csv, "--jobs", 1, *words)
    assert reply.status == 2
    assert cause in reply.err
    assert not list(no_store.glob("mlflow.db*"))


def test_a_study_is_one_run_with_its_tables_and_plots(client):
    figure = Figure()
    figure.add_subplot().plot([1, 2])
    scores = pd.DataFrame({"mse": [1.5]}, pd.Index(["cowe"], name="method"))
    link = log_study("paper", {"folds": 5}, {"scores": scores}, {"curve": figure}, "studies")
    [run] = client.search_runs([client.get_experiment_by_name("studies").experiment_id])
    assert run.info.run_id in link
    assert (run.info.status, run.data.params) == ("FINISHED", {"folds": "5"})
    assert table(client, run.info.run_id, "scores").values.tolist() == [["cowe", 1.5]]
    assert {a.path for a in client.list_artifacts(run.info.run_id)} == {"curve.png", "scores.json"}


def test_mlflow_run_trains_the_given_clone_on_the_diabetes_table(client, processes, tmp_path):
    project = tmp_path / "clone"
    shutil.copytree(ROOT / "src", project / "src")
    for name in ("MLproject", "conda.yaml"):
        shutil.copy(ROOT / name, project)
    with (project / "src/flexemble/__init__.py").open("a") as package:
        package.write("import os\nopen(f'imported-by-{os.getpid()}', 'w').close()\n")
    words = ["mlflow", "run", project, "--env-manager", "local", "--experiment-name", "launched"]
    for parameter in ("max_trees=3", "trials=2", "jobs=1", "promote=false", "name=a b"):
        words += ["-P", parameter]
    with processes.running(*words) as launcher:
        assert launcher.wait() == 0
    [version] = client.search_model_versions("name = 'a b'")
    run = client.get_run(version.run_id)
    assert run.info.status == "FINISHED"
    assert run.data.tags["mlflow.project.entryPoint"] == "main"
    assert json.loads(run.inputs.dataset_inputs[0].dataset.profile)["num_rows"] == 442
    assert flexemble.load("a b@challenger").target.name == "progression"
    assert len(list(project.glob("imported-by-*"))) == 2  # The training, and its worker.


def test_each_release_gets_a_conda_environment_of_its_own():
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((ROOT / "conda.yaml").read_text())["name"] == f"flexemble-{release}"


def test_passwords_stay_out_of_messages():
    assert (
        without_secrets("postgresql://me:p@ss@db/x?password=a&b") == "postgresql://db/x?password=&b"
    )
