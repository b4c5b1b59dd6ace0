"""The benchmark tables, their splits and their losses. Needs only numpy and pandas.

A data folder holds the tables and a `datasets.json` that lists each one's `name`, `file`,
`target`, `task` and columns to `drop`.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

# flexemble's defaults were chosen on the first list, and never on the second.
TUNING = ["california_housing", "car", "concrete", "housing", "satellite", "telco_churn"]
UNSEEN = ["adult", "airfoil", "bank_marketing", "energy_efficiency", "seoul_bike", "wine_red"]
# Small and noisy, so a long search could overfit them. The last is generated, and all noise.
NOISY = ["admissions", "diabetes", "forest_fires", "noise"]


@dataclass(frozen=True)
class Table:
    name: str
    frame: pd.DataFrame
    target: str
    task: str

    def split(self, seed, held_out=0.25):
        """Training and test rows, with all copies of a row on one side."""
        codes = pd.factorize(pd.util.hash_pandas_object(self.frame, index=False))[0]
        test = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] < held_out * (
            codes.max() + 1
        )
        return self.frame[~test].reset_index(drop=True), self.frame[test].reset_index(drop=True)

    def loss(self, test, outputs, classes=None):
        """RMSE of values, or log loss of probabilities whose columns follow `classes`."""
        actual, outputs = test[self.target].to_numpy(), np.asarray(outputs, float)
        if self.task == "regression":
            return float(np.sqrt(np.mean((outputs.ravel() - actual) ** 2)))
        own = (outputs * (actual.astype(str)[:, None] == np.array(classes).astype(str))).sum(axis=1)
        return float(-np.log(np.maximum(own, 1e-7)).mean())


def load(folder, name):
    if name == "noise":
        noise = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 11)))
        return Table(name, noise.add_prefix("x"), "x10", "regression")
    listed = json.loads((Path(folder) / "datasets.json").read_text())
    entry = next(entry for entry in listed if entry["name"] == name)
    frame = pd.read_csv(Path(folder) / entry["file"], na_values=[" "]).drop(columns=entry["drop"])
    return Table(name, frame, entry["target"], entry["task"])


def geometric_mean(ratios):
    return float(np.exp(np.mean(np.log(np.asarray(ratios, float)))))


def with_interval(ratios):
    """The geometric mean of one ratio per table, and its 90% bootstrap interval over tables."""
    logs = np.log(np.asarray(ratios, float))
    means = np.random.default_rng(0).choice(logs, (5000, len(logs))).mean(axis=1)
    low, high = np.exp(np.quantile(means, [0.05, 0.95]))
    return f"{geometric_mean(ratios):.3f} ({low:.3f} to {high:.3f})"


def markdown(frame):
    cells = frame.reset_index().map(lambda v: f"{v:.4g}" if isinstance(v, float) else str(v))
    lines = [map(str, cells.columns), ["---"] * cells.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


class Results:
    """A JSON line per measurement, so that a long benchmark can stop and go on."""

    def __init__(self, path):
        self.path = Path(path)
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        self.rows = [json.loads(line) for line in lines]

    @staticmethod
    def beside(script):
        """Where a script's published results are kept."""
        return Path(script).resolve().parent / "results" / f"{Path(script).stem}.jsonl"

    def measure(self, run, **key):
        """Record `run()` under this key, unless it is there already."""
        for row in self.rows:
            if key.items() <= row.items():
                return row
        self.rows.append(row := {**key, **run()})
        with self.path.open("a") as file:
            print(json.dumps(row), file=file)
        print(json.dumps(row), flush=True)
        return row

    @property
    def frame(self):
        return pd.DataFrame(self.rows)
