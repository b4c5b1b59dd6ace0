import os

# Before numpy loads. On tiny tables, BLAS threads only fight the other test processes.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

# Set before any test imports these libraries.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = os.environ["BENTOML_DO_NOT_TRACK"] = "true"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A shell's background job ignores Ctrl-C, which some tests press.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("quick")


def _rows(classes=0, count=300, seed=0, noise=0.1):
    """Numbers with gaps, a category, and a target that depends on them."""
    from flexemble.problem.metrics import find_metric
    from flexemble.problem.rows import Rows
    from flexemble.runtime.encoding import Target

    rng = np.random.default_rng(seed)
    numbers, level = rng.uniform(0.1, 2, (count, 4)), rng.integers(7, size=count)
    signal = np.sin(3 * numbers[:, 0]) + numbers[:, 1] * numbers[:, 2] + (level % 3 == 0)
    signal += noise * rng.normal(size=count)
    features = np.column_stack([numbers, level]).astype(np.float32)
    features[rng.random(count) < 0.1, 3] = np.nan
    if classes:
        y = np.searchsorted(np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1]), signal)
        target = Target("y", tuple(range(classes)))
    else:
        target = Target("y", offset=signal.mean(), scale=signal.std())
        y = target.standardise(signal)
    loss = find_metric(None, target).training_loss
    return Rows(features, y, np.ones(count), (0, 0, 0, 0, 7), target, loss)


@pytest.fixture(scope="session")
def make_rows():
    return _rows


@pytest.fixture(scope="session")
def make_problem():
    from flexemble.problem.folds import shuffled_folds
    from flexemble.problem.metrics import find_metric
    from flexemble.problem.problem import Problem

    def make(rows=None, folds=3, metric=None):
        rows = rows or _rows()
        clusters = np.arange(len(rows))
        split = tuple(shuffled_folds(rows.y, clusters, folds, 0))
        return Problem(rows, split, clusters, find_metric(metric, rows.target), 0)

    return make


@pytest.fixture(scope="module")
def single_jobs_inline():
    """With `jobs=1`, train in this process, since a worker takes seconds to start."""
    from flexemble import tuner
    from flexemble.search.machine import start_workers

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuner, "start_workers", lambda options, inline: start_workers(options, True))
        yield


@pytest.fixture(scope="session")
def fit_table():
    """Search a frame whose target is `y`, without MLflow, and by default without processes."""
    from flexemble.options import Options
    from flexemble.problem.loading import load_for_metric
    from flexemble.tuner import Tuner

    def fit(frame, **keywords):
        options = Options.parse(**{"target": "y", "jobs": 1, "folds": 3, **keywords})
        with Tuner(options, standalone=True) as tuner:
            return tuner.fit(tuner.settle_time(load_for_metric(frame, options, options.metric)))

    return fit


@pytest.fixture(scope="session")
def make_frame():
    import pandas as pd

    def make(classes=0, count=300, seed=0, noise=0.1):
        rows = _rows(classes, count, seed, noise)
        frame = pd.DataFrame(rows.features[:, :4].astype(float), columns=list("abcd"))
        frame["kind"] = [f"k{code:.0f}" for code in rows.features[:, 4]]
        y = [f"class {code}" for code in rows.y] if classes else rows.target.restore(rows.y)
        return frame.assign(y=y)

    return make


@pytest.fixture(scope="session")
def make_panel():
    """Monthly sales, shop by shop: each has its own size, all grow, and all share a season."""
    import pandas as pd

    def make(months=72, shops=8, growth=0.01, seed=0):
        rng = np.random.default_rng(seed)
        dates = pd.date_range("2015-01-01", periods=months, freq="MS")
        names = [f"shop {number}" for number in range(shops)]
        frame = pd.MultiIndex.from_product([names, dates], names=["shop", "date"]).to_frame(False)
        frame["discount"] = rng.uniform(0, 0.3, len(frame))
        size = np.repeat(np.geomspace(50, 400, shops), months)
        age = np.tile(np.arange(months), shops)
        season = 0.25 * np.sin(2 * np.pi * age / 12)
        noise = rng.normal(0, 0.04, len(frame))
        return frame.assign(y=size * np.exp(growth * age + season + frame.discount + noise))

    return make


@contextmanager
def _server(module, *arguments, folder, **variables):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = folder / "server.log"
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FLEXEMBLE_")}
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", module, "serve", *map(str, arguments), "--port", str(port)],
            cwd=folder,
            env=inherited | {"BENTOML_DO_NOT_TRACK": "true"} | variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        url = f"http://127.0.0.1:{port}"
        reuse = httpx.Limits(keepalive_expiry=2)  # The server closes idle connections after 5 s.
        with httpx.Client(base_url=url, timeout=120, limits=reuse, trust_env=False) as client:
            client.process, client.log = process, log
            deadline = time.monotonic() + 180
            while True:
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                try:
                    client.get("/readyz").raise_for_status()
                    break
                except httpx.TransportError:
                    time.sleep(0.1)
            yield client
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(60)


@pytest.fixture(scope="session")
def start_server():
    """`with start_server("flexemble", MODEL, folder=...) as client`. Keywords are variables."""
    return _server


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Keeps unfinished runs' folders out of the real home."""
    os.environ["FLEXEMBLE_HOME"] = str(tmp_path_factory.mktemp("home"))
