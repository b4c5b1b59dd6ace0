"""A server on an alias, started by `bentoml serve` from the entry file, over a real registry."""

import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest
from mlflow import MlflowClient

from flexemble.runtime.member import Member
from flexemble.tracking.pyfunc import save_pyfunc

ENTRY = Path(__file__).parents[2] / "serving"
BROKEN = 3


@pytest.fixture(scope="module")
def versions(regressor):
    return {1: regressor, 2: replace(regressor, target=replace(regressor.target, offset=5000))}


def register(registry, folder, subfolders):
    registry.create_registered_model("houses")
    for subfolder in subfolders:
        registry.create_model_version("houses", str(folder / str(subfolder)))
    registry.set_registered_model_alias("houses", "champion", "1")


@pytest.fixture(scope="module")
def store(tmp_path_factory, versions, regressor):
    folder = tmp_path_factory.mktemp("registry")
    uri = f"sqlite:///{folder}/mlflow.db"
    registry = MlflowClient(uri, uri)
    for version, model in versions.items():
        save_pyfunc(model, folder / str(version))
    replace(regressor, members=[Member(b"not a graph")] * 2).save(folder / str(BROKEN))
    register(registry, folder, [*versions, BROKEN])
    return folder, registry, {"MLFLOW_TRACKING_URI": uri, "MLFLOW_REGISTRY_URI": uri}


def test_promotions_and_faults_fail_no_request(store, versions, rows, start_server, wait_until):
    folder, registry, variables = store
    variables = variables | {"FLEXEMBLE_MODEL": "houses", "FLEXEMBLE_WORKERS": "2"}
    expected = {version: model.predict(rows) for version, model in versions.items()}
    done = threading.Event()

    def ask(client):
        reply = client.post("/predict", json=rows).raise_for_status()
        version = reply.json()["version"]
        assert reply.headers["x-model-version"] == str(version)
        assert reply.json()["predictions"] == pytest.approx(expected[version])
        return version

    def keep_asking(url):
        seen = []
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            while not done.wait(0.005):
                version = ask(client)
                seen += [version] * (seen[-1:] != [version])
        return seen

    def first_prediction(client):
        return client.post("/predict", json=rows).raise_for_status().json()["predictions"][0]

    def promote(version):
        registry.set_registered_model_alias("houses", "champion", str(version))

    def reach(version):
        wait_until(lambda: ask(server) == version)

    with (
        start_server(
            "bentoml", ENTRY, folder=folder, BENTOML_HOME=str(folder), **variables
        ) as server,
        ThreadPoolExecutor(3) as threads,
    ):
        clients = [threads.submit(keep_asking, server.base_url) for _ in range(3)]
        try:
            promote(BROKEN)
            wait_until(lambda: "cannot predict" in server.log.read_text())
            assert ask(server) == 1
            promote(2)
            reach(2)

            (folder / "mlflow.db").rename(folder / "away")
            wait_until(lambda: "Still serving version 2" in server.log.read_text())
            assert ask(server) == 2
            (folder / "away").rename(folder / "mlflow.db")
            promote(1)
            reach(1)
        finally:
            done.set()
        # A client on the other worker may not have seen the rollback yet.
        assert all(client.result() in ([1, 2, 1], [1, 2]) for client in clients)

        # The name is deleted and registered again, so another model is now its version 1.
        registry.delete_registered_model("houses")
        register(registry, folder, [2, 1, BROKEN])
        wait_until(lambda: first_prediction(server) == pytest.approx(expected[2][0]))

        if sys.platform == "linux":  # MLflow loads pyarrow, and a worker has no other use for it.
            supervisor = psutil.Process(server.process.pid)
            loaded = [
                any("pyarrow" in part.path for part in process.memory_maps())
                for process in (supervisor, *supervisor.children())
            ]
            assert loaded == [True, False, False]


@pytest.mark.parametrize(("reference", "told"), [("huoses", "'houses'"), ("houses/3", "predict")])
def test_a_model_that_cannot_be_served_gets_one_message(store, reference, told):
    folder, _, variables = store
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    refused = subprocess.run(
        [sys.executable, "-m", "flexemble", "serve", reference, "--port", port],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (refused.returncode, refused.stdout) == (2, "")
    (message,) = refused.stderr.splitlines()
    assert told in message
