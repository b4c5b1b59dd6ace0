"""Serving speed, on California housing's numeric columns. Needs wrk.

    python benchmarks/serving.py DATA [--only PART] [--baseline SRC]

booster   One-row requests for 100 trees, beside FastAPI, MLflow's server and textbook BentoML.
ensemble  One-row requests for a default ensemble, beside MLflow's server on the same version.
rows      One row and 100,000 rows in process, beside XGBoost.
csv       100,000 rows of CSV over HTTP, beside the commit whose `src` folder is SRC.
soak      Full load with promotions in between.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import pandas as pd
import xgboost
from datasets import load, many_rows
from harness import Results, parser_for, scratch_store
from serving_load import serving

import flexemble
from flexemble.learners.onnx.graph import Graph
from flexemble.learners.onnx.libraries import xgboost_trees
from flexemble.learners.onnx.trees import write_trees
from flexemble.runtime.blend import Blend
from flexemble.runtime.encoding import Schema, Target
from flexemble.runtime.encoding.columns import Number
from flexemble.runtime.member import Member
from flexemble.runtime.model import Model

TARGET = "median_house_value"
BULK_ROWS = 100_000
MLFLOW_SERVE = ("mlflow", "models", "serve", "--env-manager=local", "--workers=1", "-m")


def grow(frame: pd.DataFrame, y: np.ndarray, seed: int) -> tuple[xgboost.Booster, Model]:
    """Stock XGBoost, and the very same trees as a flexemble model."""
    settings = {"max_depth": 6, "subsample": 0.8, "seed": seed}
    booster = xgboost.train(settings, xgboost.DMatrix(frame.to_numpy(), y), 100)
    document = json.loads(booster.save_raw("json"))
    graph = Graph(frame.shape[1])
    sums = write_trees(graph, graph.features, xgboost_trees(document), 1, strict=True)
    member = Member(graph.finish(sums), bytes(booster.save_raw("ubj")))
    (start,) = json.loads(document["learner"]["learner_model_param"]["base_score"])
    target = Target(TARGET, offset=start)
    return booster, Model(Schema(tuple(map(Number, frame.columns))), target, [member], Blend())


def agree(found, expected) -> None:
    np.testing.assert_allclose(np.ravel(found), expected, rtol=1e-4, atol=1)


def under_load(entrants: dict, arguments) -> dict:
    """Each entrant is a server, its route and the bodies to send. They take turns."""
    figures = {}
    for server, route, bodies in entrants.values():
        server.load(route, bodies, 4, 1)
    for connections in (1, 32):
        for name, (server, route, bodies) in entrants.items():
            load = server.load(route, bodies, connections, arguments.seconds)
            fields = ("rate", "p50_ms", "p99_ms", "errors")
            figures[f"{name}, {connections}"] = {field: getattr(load, field) for field in fields}
    return figures


def booster(frame, y, records, folder, arguments) -> dict:
    import mlflow.xgboost
    from mlflow.models import infer_signature

    booster, model = grow(frame, y, 0)
    model.save(folder / "ours")
    expected = booster.inplace_predict(pd.DataFrame(records).to_numpy())
    booster.feature_names = list(frame.columns)
    booster.save_model(folder / "booster.ubj")
    pyfunc, signature = folder / "theirs", infer_signature(frame, y)
    mlflow.xgboost.save_model(booster, pyfunc, signature=signature, pip_requirements=["xgboost"])
    shutil.copy(Path(__file__).with_name("serving_rivals.py"), folder)
    bare = [[record] for record in records]
    wrapped = [{"dataframe_records": body} for body in bare]

    with ExitStack() as stack:

        def start(*command):
            variables = {"PYFUNC": str(pyfunc), "BOOSTER": "booster.ubj"}
            return stack.enter_context(serving(*command, folder=folder, **variables))

        ours = start("flexemble", "serve", folder / "ours", "--workers=1")
        theirs = start(*MLFLOW_SERVE, pyfunc)
        textbook = start("bentoml", "serve", "serving_rivals:Textbook")
        fastapi = start("uvicorn", "--factory", "serving_rivals:fastapi_app", "--no-access-log")
        agree(ours.post("/predict", records)["predictions"], expected)
        agree(theirs.post("/invocations", {"dataframe_records": records})["predictions"], expected)
        agree(textbook.post("/predict", records), expected)
        agree(fastapi.post("/predict", records), expected)
        entrants = {
            "flexemble": (ours, "/predict", bare),
            "fastapi": (fastapi, "/predict", bare),
            "mlflow": (theirs, "/invocations", wrapped),
            "bentoml": (textbook, "/predict", bare),
        }
        return under_load(entrants, arguments)


def ensemble(frame, y, records, folder, arguments) -> dict:
    model = flexemble.train(frame.assign(y=y), "y", name="houses", time_budget=15).model
    bodies = [{"dataframe_records": [record]} for record in records]
    with (
        serving("flexemble", "serve", "houses", "--workers=1", folder=folder) as ours,
        serving(*MLFLOW_SERVE, "models:/houses/1", folder=folder) as theirs,
    ):
        servers = {"flexemble": ours, "mlflow": theirs}
        for server in servers.values():
            agree(server.post("/invocations", bodies[0])["predictions"], model.predict(records[0]))
        entrants = {name: (server, "/invocations", bodies) for name, server in servers.items()}
        return {"members": len(model.members), **under_load(entrants, arguments)}


def race(calls: dict, inputs: list, rounds: int) -> dict[str, float]:
    """Median seconds a call, with the entrants taking turns."""
    times = {name: [] for name in calls}
    for _ in range(rounds + 1):
        for name, call in calls.items():
            start = time.perf_counter()
            for given in inputs:
                call(given)
            times[name].append((time.perf_counter() - start) / len(inputs))
    return {name: median(seconds[1:]) for name, seconds in times.items()}


def rows(frame, y, records, folder, arguments) -> dict:
    booster, model = grow(frame, y, 0)
    names = list(frame.columns)
    serial = booster.copy()
    serial.set_param({"nthread": 1})  # Its fastest for one row.

    def xgboost_row(record):
        return serial.inplace_predict(np.array([[record[name] for name in names]], np.float32))

    bulk = many_rows(frame, BULK_ROWS)
    agree(model.predict(records[0]), xgboost_row(records[0]))
    agree(model.predict(bulk), booster.inplace_predict(bulk))
    return {
        "one_row_seconds": race({"flexemble": model.predict, "xgboost": xgboost_row}, records, 7),
        "bulk_seconds": race(
            {"flexemble": model.predict, "xgboost": booster.inplace_predict}, [bulk], 7
        ),
    }


def csv(frame, y, records, folder, arguments) -> dict:
    """Both serve one booster, which the baseline trains."""
    baseline = {"PYTHONPATH": arguments.baseline}
    frame.assign(y=y).to_csv("houses.csv", index=False)
    command = (
        "flexemble train houses.csv --target y --method traditional --max-trees 100 --trials 1"
    )
    subprocess.run([sys.executable, "-m", *command.split()], env=os.environ | baseline, check=True)
    text = many_rows(frame, BULK_ROWS).to_csv(index=False).encode()
    with (
        serving("flexemble", "serve", "houses", folder=folder) as ours,
        serving("flexemble", "serve", "houses", folder=folder, **baseline) as theirs,
        httpx.Client(headers={"content-type": "text/csv"}, timeout=120, trust_env=False) as client,
    ):

        def post(server, body):
            return client.post(f"{server.url}/invocations", content=body).raise_for_status()

        agree(post(ours, text).json()["predictions"], post(theirs, text).json()["predictions"])
        calls = {"flexemble": partial(post, ours), "baseline": partial(post, theirs)}
        return {"seconds": race(calls, [text], 3)}


def soak(frame, y, records, folder, arguments) -> dict:
    from mlflow import MlflowClient

    from flexemble.tracking.pyfunc import save_pyfunc

    registry = MlflowClient()
    registry.create_registered_model("houses")
    expected = {}
    for version in (1, 2):
        model = grow(frame, y, version)[1]
        save_pyfunc(model, folder / f"version-{version}")
        registry.create_model_version("houses", str(folder / f"version-{version}"))
        expected[version] = model.predict(records[0])
    registry.set_registered_model_alias("houses", "champion", "1")

    command = ("flexemble", "serve", "houses", "--workers=1")
    memory, delays, version = [], [], 1
    with serving(*command, folder=folder) as server, ThreadPoolExecutor(1) as thread:
        bodies = [[record] for record in records]
        running = thread.submit(server.load, "/predict", bodies, 32, arguments.soak_seconds)
        while not running.done():
            version, start = 3 - version, time.monotonic()
            registry.set_registered_model_alias("houses", "champion", str(version))
            while (reply := server.post("/predict", bodies[0]))["version"] != version:
                if time.monotonic() > start + 60:
                    sys.exit("A promotion did not take effect within a minute.")
                time.sleep(0.05)
            delays.append(time.monotonic() - start)
            agree(reply["predictions"], expected[version])
            time.sleep(max(0, start + arguments.promote_every - time.monotonic()))
            memory.append(server.megabytes())
        load = running.result()
    fifths = [median(part) for part in np.array_split(memory, min(5, len(memory)))]
    return {**vars(load), "promotions": len(delays), "longest_delay": max(delays), "mb": fifths}


def main() -> None:
    parts = {part.__name__: part for part in (booster, ensemble, rows, csv, soak)}
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--baseline", type=os.path.abspath, metavar="SRC", default="src")
    parser.add_argument("--seconds", type=int, default=3, help="Of each run of wrk.")
    parser.add_argument("--soak-seconds", type=int, default=600)
    parser.add_argument("--promote-every", type=float, default=5, metavar="SECONDS")
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This needs wrk, the HTTP load generator.")

    table = load(arguments.data, "california_housing")
    frame = table.frame.select_dtypes("number").dropna()
    y = frame.pop(TARGET).to_numpy()
    records = frame.sample(500, random_state=0).to_dict("records")
    results = Results(arguments.results)
    for name in arguments.only or parts:
        with scratch_store() as folder:
            os.environ.pop("FLEXEMBLE_TOKEN", None)
            os.environ.update(
                MLFLOW_DISABLE_TELEMETRY="true",
                BENTOML_HOME=f"{folder}/bentoml",
                BENTOML_DO_NOT_TRACK="true",
            )
            results.measure(partial(parts[name], frame, y, records, folder, arguments), part=name)


if __name__ == "__main__":
    main()
