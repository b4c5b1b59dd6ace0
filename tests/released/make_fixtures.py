"""Store what a release writes, so that every later one can be shown to open it.

Run it once for each released format, with that release installed:

    python tests/released/make_fixtures.py 1

It writes `format_1.tar.xz` beside itself. The tables are generated.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

# MLflow records absolute paths and the user's name, so both are made anonymous.
FOLDER = Path("/tmp/released-project")
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "FLEXEMBLE_HOME": str(FOLDER / "home"),
    "LOGNAME": "user",
}
MODELS = {
    "blend": ["--target", "price", "--method", "ensemble", "--trials", "7", "--max-depth", "3"],
    "booster": ["--target", "price", "--max-trees", "6", "--max-depth", "3", "--trials", "6"],
    "classifier": ["--target", "grade", "--max-trees", "6", "--trials", "6", "--positive", "bad"],
    "dated": ["--target", "price", "--max-trees", "2", "--trials", "2", "--time", "listed"],
    "grouped": ["--target", "price", "--max-trees", "2", "--trials", "2", "--group", "agent"],
}
INTERRUPTED = {
    "interrupted-blend": ["--target", "price", "--max-depth", "3"],
    "interrupted-booster": ["--target", "price", "--max-trees", "4"],
}


def flats(count, seed):
    random = np.random.default_rng(seed)
    words = np.array(["bright", "quiet", "balcony", "garden", "noisy", "small", "new", "view"])
    frame = pd.DataFrame(
        {
            "area": random.uniform(30, 200, count).round(1),
            "rooms": random.integers(1, 7, count).astype(float),
            "city": random.choice(["Oslo", "Bergen", "Tromsø"], count),
            "lift": random.random(count) < 0.4,
            "listed": pd.Timestamp("2022-01-01")
            + pd.to_timedelta(random.integers(0, 800, count), "D"),
            "remark": [" ".join(random.choice(words, 5)) for _ in range(count)],
            "agent": [f"agent {number}" for number in random.integers(40, size=count)],
        }
    )
    price = 3 * frame.area + 20 * frame.rooms + 80 * (frame.city == "Oslo") + 30 * frame.lift
    price += 40 * frame.remark.str.contains("garden") + random.normal(0, 15, count)
    frame.loc[::17, "rooms"] = np.nan
    return frame.assign(price=price.round(2), grade=np.where(price > 650, "bad", "good"))


def train_command(name, options):
    other_target = "grade" if "price" in options else "price"
    fixed = ["--name", name, "--drop", other_target, "--folds", "3", "--jobs", "1"]
    return [sys.executable, "-m", "flexemble", "train", "flats.csv", *fixed, *options]


def record_predictions(name, rows):
    import flexemble

    model = flexemble.load(name)
    model.save(FOLDER / "saved" / name)
    expected = {"predictions": model.predict(rows).tolist()}
    if model.target.classes:
        expected["probabilities"] = model.predict_proba(rows).tolist()
    else:
        expected["intervals"] = model.predict_interval(rows, 0.9).tolist()
    return expected


def kill_after_trials(name, options, trials):
    command = train_command(name, [*options, "--time-budget", "40"])
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        found = (re.search(r"Run (\w+)", line) for line in process.stderr)
        run_id = next(filter(None, found))[1]
        journal = FOLDER / "home" / "runs" / run_id / "journal" / "trials.jsonl"
        while not (journal.exists() and len(journal.read_text().splitlines()) >= trials):
            time.sleep(0.01)
        process.kill()
    return run_id


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def forget_source_path():
    with closing(sqlite3.connect("mlflow.db")) as store:
        store.execute("UPDATE tags SET value = 'flexemble' WHERE key = 'mlflow.source.name'")
        store.commit()
        store.execute("VACUUM")


def main(format_version):
    archive = Path(__file__).resolve().with_name(f"format_{format_version}.tar.xz")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    os.chdir(FOLDER)
    os.environ.update(ENVIRONMENT)
    flats(300, seed=0).to_csv("flats.csv", index=False)
    later = flats(300, seed=1)
    later.assign(listed=later.listed + pd.Timedelta(days=800)).to_csv("later.csv", index=False)
    unusual = flats(30, seed=2)
    unusual.loc[0, "area"] = np.nan
    unusual.loc[1, "area"] = 90_000
    unusual.loc[2, "city"] = "Bodø"
    unusual.loc[3, ["city", "remark", "listed"]] = None
    unusual.to_csv("rows.csv", index=False)

    expected = {"models": {}, "interrupted": {}}
    for name, options in MODELS.items():
        subprocess.run(train_command(name, options), check=True)
        expected["models"][name] = record_predictions(name, pd.read_csv("rows.csv"))
    for name, options in INTERRUPTED.items():
        expected["interrupted"][name] = kill_after_trials(name, options, trials=8)
    Path("expected.json").write_text(json.dumps(expected))
    forget_source_path()
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(FOLDER, ".", filter=anonymous)
    shutil.rmtree(FOLDER)  # The tests must not find the store's artifacts where they were made.


if __name__ == "__main__":
    main(sys.argv[1])
