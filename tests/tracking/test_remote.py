"""A real `mlflow server` on PostgreSQL, with proxied artifacts."""

import re
from contextlib import ExitStack
from subprocess import PIPE

import numpy as np
from mlflow import MlflowClient

import flexemble


def test_an_outage_loses_no_model_and_promotion_works_remotely(
    no_store, postgres, processes, monkeypatch, cli, houses, houses_csv, quick
):
    port = processes.free_port()
    site = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", site)
    server = ("mlflow", "server", "--workers", 1, "--backend-store-uri", postgres)
    server += ("--artifacts-destination", no_store / "served")

    with ExitStack() as later:
        with processes.serving(*server, port=port):
            words = ("--target", "price", "--max-trees", 5, "--trials", 20, "--jobs", 1)
            training = processes.running("flexemble", "train", houses_csv, *words, stderr=PIPE)
            process = later.enter_context(training)
            run_id = processes.run_id(process)
        message = process.communicate()[1]
    assert process.returncode == 2
    assert "Connection refused" in message
    assert "Traceback" not in message
    assert f"flexemble register {run_id}" in message
    kept = flexemble.load(re.search(r"safe in (.*)\.\n", message)[1]).predict(houses)

    with processes.serving(*server, port=port):
        assert "houses version 1 as champion" in cli("register", run_id).out
        run = MlflowClient().get_run(run_id)
        assert run.info.status == "FINISHED"
        assert run.info.artifact_uri.startswith("mlflow-artifacts:")
        np.testing.assert_array_equal(flexemble.load("houses").predict(houses), kept)

        drifted = houses.assign(price=2000 - houses["price"])
        result = flexemble.train(drifted, "price", name="houses", max_trees=5, trials=8, jobs=1)
        assert (result.version, result.promoted) == (2, True)
        assert result.link.startswith(site)
        assert "rollback" in cli("promote", "houses", 1).out
        assert site in cli("ui").out
    assert not (no_store / "mlruns").exists()
