"""Serving speed, for a 100-tree booster on California housing's numeric columns. Needs wrk.

    python benchmarks/serving.py DATA_FOLDER [--only http|rows|soak]

http  One-row requests, beside `mlflow models serve` and a textbook BentoML service.
rows  One row and 100,000 rows in process, beside XGBoost.
soak  Full load with promotions in between.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import pandas as pd
import xgboost
from serving_load import serving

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


def table(*rows: tuple) -> None:
    print()
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def http(frame, y, records, folder, arguments) -> None:
    import mlflow.xgboost
    from mlflow.models import infer_signature

    booster, model = grow(frame, y, 0)
    model.save(folder / "ours")
    expected = booster.inplace_predict(pd.DataFrame(records).to_numpy())
    booster.feature_names = list(frame.columns)
    pyfunc, signature = folder / "theirs", infer_signature(frame, y)
    mlflow.xgboost.save_model(booster, pyfunc, signature=signature, pip_requirements=["xgboost"])
    shutil.copy(Path(__file__).with_name("serving_rivals.py"), folder)
    workers = ("--workers", arguments.workers)
    bare = [[record] for record in records]
    wrapped = [{"dataframe_records": body} for body in bare]

    with ExitStack() as stack:

        def start(*command):
            variables = {"WORKERS": str(arguments.workers), "PYFUNC": str(pyfunc)}
            return stack.enter_context(serving(*command, folder=folder, **variables))

        ours = start("flexemble", "serve", folder / "ours", *workers)
        theirs = start("mlflow", "models", "serve", "-m", pyfunc, "--env-manager=local", *workers)
        textbook = start("bentoml", "serve", "serving_rivals:Textbook")
        quiet = ("--no-access-log", "--lifespan=off", "--no-server-header")
        ceiling = start("uvicorn", "serving_rivals:empty", *quiet, *workers)
        agree(ours.post("/predict", records)["predictions"], expected)
        agree(theirs.post("/invocations", {"dataframe_records": records})["predictions"], expected)
        agree(textbook.post("/predict", records), expected)
        entrants = {
            "flexemble `/predict`": (ours, "/predict", bare, ""),
            "flexemble `/invocations`": (ours, "/invocations", wrapped, ""),
            "`mlflow models serve`": (theirs, "/invocations", wrapped, "5"),
            "Textbook BentoML": (textbook, "/predict", bare, "3"),
            "Empty endpoint, default BentoML": (textbook, "/empty", [{}], ""),
            "Empty endpoint, bare uvicorn": (ceiling, "/", bare, ""),
        }
        for server, route, bodies, _ in entrants.values():
            server.load(route, bodies, 4, 1)
        rows = []
        for connections in (1, 32):
            runs = {name: [] for name in entrants}
            for _ in range(arguments.repeats):
                for name, (server, route, bodies, _) in entrants.items():
                    runs[name].append(server.load(route, bodies, connections, arguments.seconds))
            our_rate = median(run.rate for run in runs["flexemble `/predict`"])
            for name, loads in runs.items():
                rate, p50, p99, cpu = (
                    median(getattr(load, field) for load in loads)
                    for field in ("rate", "p50_ms", "p99_ms", "cpu_us")
                )
                figures = (f"{rate:,.0f}", f"{p50:.2f}", f"{p99:.2f}", f"{cpu:,.0f}")
                errors = sum(load.errors for load in loads)
                ratio = f"{our_rate / rate:.2f}"
                rows.append((connections, name, *figures, errors, ratio, entrants[name][3]))
    heading = ("Connections", "Server", "Requests/s", "p50 ms", "p99 ms", "CPU µs/request")
    table((*heading, "Errors", "`/predict` over this", "Target"), *rows)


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


def rows(frame, y, records, folder, arguments) -> None:
    booster, model = grow(frame, y, 0)
    names = list(frame.columns)
    serial = booster.copy()
    serial.set_param({"nthread": 1})  # Its fastest for one row.

    def xgboost_row(record):
        return serial.inplace_predict(np.array([[record[name] for name in names]], np.float32))

    agree(model.predict(records[0]), xgboost_row(records[0]))
    one = race({"ours": model.predict, "xgboost": xgboost_row}, records, 7 * arguments.repeats)
    times = (f"{1e6 * seconds:.1f}" for seconds in one.values())
    table(
        ("One row, from a record", "flexemble µs", "`inplace_predict` µs", "Ratio", "Target"),
        ("100 trees", *times, f"{one['xgboost'] / one['ours']:.2f}", "over 1"),
    )

    bulk = frame.sample(BULK_ROWS, replace=True, random_state=0, ignore_index=True)
    model.save(folder / "bulk")
    agree(model.predict(bulk), booster.inplace_predict(bulk.to_numpy()))
    text, headers = bulk.to_csv(index=False).encode(), {"content-type": "text/csv"}
    with (
        serving("flexemble", "serve", folder / "bulk", folder=folder) as server,
        httpx.Client(base_url=server.url, headers=headers, timeout=120, trust_env=False) as client,
    ):
        calls = {
            "XGBoost's `inplace_predict`": booster.inplace_predict,
            "flexemble": model.predict,
            "The same over HTTP, from CSV": lambda _: client.post(
                "/invocations", content=text
            ).raise_for_status(),
        }
        seconds = race(calls, [bulk], 3 * arguments.repeats)
    theirs = next(iter(seconds.values()))
    table(
        ("100,000 rows, from a frame", "Rows/s", "Over XGBoost's", "Target"),
        *(
            (name, f"{BULK_ROWS / time:,.0f}", f"{theirs / time:.2f}", target)
            for (name, time), target in zip(seconds.items(), ("", "0.8", ""), strict=True)
        ),
    )


def soak(frame, y, records, folder, arguments) -> None:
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

    command = ("flexemble", "serve", "houses", "--workers", arguments.workers)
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
    table(
        (f"{arguments.soak_seconds} s at 32 connections", "Result", "Target"),
        ("Requests", f"{load.requests:,}", ""),
        ("Errors", load.errors, "0"),
        ("p50, p99, longest (ms)", f"{load.p50_ms:.1f}, {load.p99_ms:.1f}, {load.max_ms:.0f}", ""),
        ("Promotions", len(delays), ""),
        ("Seconds to take effect: median, most", f"{median(delays):.1f}, {max(delays):.1f}", "few"),
        ("All processes' MB, by fifth of the run", ", ".join(f"{m:.1f}" for m in fifths), "flat"),
    )


def main() -> None:
    parts = {part.__name__: part for part in (http, rows, soak)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="A folder with california_housing.csv.")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--seconds", type=int, default=4, help="Of each run of wrk.")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int, default=1, help="Of every server.")
    parser.add_argument("--soak-seconds", type=int, default=600)
    parser.add_argument("--promote-every", type=float, default=5, metavar="SECONDS")
    arguments = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This needs wrk, the HTTP load generator.")

    frame = pd.read_csv(arguments.data / "california_housing.csv").select_dtypes("number").dropna()
    y = frame.pop(TARGET).to_numpy()
    records = frame.sample(500, random_state=0).to_dict("records")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("FLEXEMBLE_TOKEN", None)
        os.environ.update(
            MLFLOW_TRACKING_URI=f"sqlite:///{scratch}/mlflow.db",
            MLFLOW_REGISTRY_URI=f"sqlite:///{scratch}/mlflow.db",
            MLFLOW_DISABLE_TELEMETRY="true",
            BENTOML_HOME=f"{scratch}/bentoml",
            BENTOML_DO_NOT_TRACK="true",
        )
        for name in arguments.only or parts:
            parts[name](frame, y, records, Path(scratch), arguments)


if __name__ == "__main__":
    main()
