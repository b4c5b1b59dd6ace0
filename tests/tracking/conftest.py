"""Real stores, servers and processes, all on this machine and thrown away afterwards."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

import flexemble
from flexemble.cli import main
from flexemble.tracking.store import connect


@contextmanager
def store_in(folder, uri=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", uri or f"sqlite:///{folder}/mlflow.db")
        patch.setenv("FLEXEMBLE_HOME", str(folder / "home"))
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield folder


@pytest.fixture
def no_store(tmp_path):
    """An empty folder, in which a store would be made."""
    with store_in(tmp_path):
        yield tmp_path


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    with store_in(tmp_path_factory.mktemp("store")) as folder, connect(create=True) as client:
        client.search_experiments()
    return folder


@pytest.fixture
def client(shared_folder):
    """One store for many tests, which keep apart by model name: making one takes seconds."""
    with store_in(shared_folder):
        yield MlflowClient()


@pytest.fixture(scope="session")
def houses():
    random, rows = np.random.default_rng(0), 300
    frame = pd.DataFrame(
        {
            "area": random.uniform(30, 200, rows).round(3),
            "rooms": pd.array(random.integers(1, 7, rows), "Int64"),
            "city": pd.Categorical(random.choice(["Oslo", "Bergen", "Tromsø"], rows)),
            "noise": random.normal(size=rows).round(6),
        }
    )
    price = 3 * frame["area"] + 20 * frame["rooms"] + 80 * (frame["city"] == "Oslo")
    frame["price"] = (price.astype(float) + random.normal(0, 15, rows)).round(3)
    frame.loc[::17, "rooms"] = pd.NA
    return frame


@pytest.fixture(scope="session")
def houses_csv(houses, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "houses.csv"
    houses.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def trained(shared_folder, houses, houses_csv):
    """A default search, with several candidates, registered as `houses`."""
    test = houses.head(40).assign(area=lambda frame: frame["area"] + 0.5)
    with store_in(shared_folder):
        return flexemble.train(houses_csv, "price", trials=5, folds=3, jobs=1, test=test)


@pytest.fixture(scope="session")
def quick():
    """The cheapest search."""
    return {"method": "traditional", "max_trees": 5, "trials": 4, "folds": 3, "jobs": 1}


@pytest.fixture
def cli(capsys):
    def run(*words):
        capsys.readouterr()
        status = main(list(map(str, words)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@contextmanager
def running(*words, **settings):
    """A Python module in a process group of its own, all of which is gone afterwards."""
    command = [sys.executable, "-m", *map(str, words)]
    with subprocess.Popen(command, start_new_session=True, text=True, **settings) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert process.poll() is None, "The process ended early."
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.05)
    return value


def run_id(process):
    """Waits until a training says that its search begins."""
    return next(found[1] for line in process.stderr if (found := re.search(r"Run (\w+)", line)))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(*words, port=None, health="health"):
    port = port or free_port()

    def answers():
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/{health}"):
            return True

    with running(*words, "--port", port) as process:
        wait_for(answers, process)
        yield f"http://127.0.0.1:{port}"


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return Path(found)


@pytest.fixture(scope="session")
def processes():
    return SimpleNamespace(
        running=running,
        serving=serving,
        wait_for=wait_for,
        free_port=free_port,
        program=program,
        run_id=run_id,
    )


@pytest.fixture(scope="session")
def postgres():
    """The URI of a new cluster."""
    initdb = program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *words):
            command = [initdb.with_name(name), "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=mlflow", "--encoding=UTF8")
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run("pg_ctl", "-o", settings, "-l", f"{folder}/log", "--wait", "start")
        try:
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "--mode=immediate", "stop")
