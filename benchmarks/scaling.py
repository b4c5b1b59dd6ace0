"""How the time and memory of reading, encoding and predicting grow with ten times the rows.

    python benchmarks/scaling.py [--rows 1000000] [--repeats 3]

Each step runs in a fresh process. Its memory is the peak above that of the loaded libraries and
model, so it includes the frame that a step is given.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
from generated import TARGET, generate, write_csv

from flexemble.options import Options
from flexemble.runtime.model import Model
from flexemble.serving.batch import predict_file
from flexemble.tables import load_training_table, read_table
from flexemble.tuner import Tuner

TARGET_GROWTH = 12
BOOSTER = {"method": "traditional", "max_trees": 100, "scenario": 1}
STEPS = {
    "read": "Read a CSV file",
    "prepare": "Read, infer, encode and hash it for training",
    "encode": "Encode a frame",
    "predict": "Encode and predict a frame",
    "stream": "Predict from file to file",
}


def train_model(folder: Path) -> None:
    options = Options.parse(target=TARGET, trials=1, folds=2, jobs=1, **BOOSTER)
    with Tuner(options) as tuner:
        tuner.fit(load_training_table(generate(5000), options)).best.model.save(folder)


def choose_step(step: str, data: Path) -> Callable[[Any], object]:
    """The step, as a function of the file's path or of its frame."""
    if step == "read":
        return read_table
    if step == "prepare":
        return lambda path: load_training_table(path, Options.parse(target=TARGET))
    model = Model.load(data.parent / "model")
    model.predict(generate(1000))  # Imports are not part of the step.
    if step == "stream":
        return lambda path: predict_file(model, str(path), str(data.parent / "predictions.csv"))
    return model.encode if step == "encode" else model.predict


def measure(step: str, data: Path) -> dict[str, float]:
    work = choose_step(step, data)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]
    given = read_table(data) if step in ("encode", "predict") else data

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    result = work(given)
    seconds = time.perf_counter() - start
    sizes.append(process.memory_info().rss)
    done.set()
    del result
    return {"seconds": seconds, "mib": (max(sizes) - sizes[0]) / 2**20}


def measure_apart(step: str, data: Path) -> dict[str, float]:
    return json.loads(subprocess.check_output([sys.executable, __file__, "--step", step, data]))


def compare(rows: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train_model(Path(folder, "model"))
        files = [write_csv(Path(folder, f"{count}.csv"), count) for count in (rows // 10, rows)]
        print(f"| Step | Measure | {rows // 10:,} rows | {rows:,} rows | Growth | Target |")
        print("|---|---|---|---|---|---|")
        for step, title in STEPS.items():
            runs = [[measure_apart(step, data) for data in files] for _ in range(repeats)]
            for key, unit in (("seconds", "Seconds"), ("mib", "Added MiB")):
                small, large = (
                    sorted(run[size][key] for run in runs)[repeats // 2] for size in (0, 1)
                )
                growth = f"{large / small:.1f}" if small else "-"
                cells = [title, unit, f"{small:.2f}", f"{large:.2f}", growth, f"≤ {TARGET_GROWTH}"]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="Of the larger table.")
    parser.add_argument("--repeats", type=int, default=3, help="The median is shown.")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        print(json.dumps(measure(arguments.step[0], Path(arguments.step[1]))))
    else:
        compare(arguments.rows, arguments.repeats)
