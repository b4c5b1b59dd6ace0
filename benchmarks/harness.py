"""What the scripts share: timing, a file of raw results, and summaries of ratios."""

import argparse
import json
import os
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd


def parser_for(script, description):
    """With the data folders, and the results file that the script keeps beside itself."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="*", type=os.path.abspath)
    parser.add_argument("--results", type=os.path.abspath, default=Results.beside(script))
    return parser


@contextmanager
def scratch_store():
    """An empty folder to work in, with its own MLflow store."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        os.environ["FLEXEMBLE_HOME"] = scratch
        yield Path(scratch)


def timed(call, *arguments):
    started = perf_counter()
    return call(*arguments), perf_counter() - started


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
