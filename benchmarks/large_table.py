"""A million generated rows by 50 mixed columns: time, memory and held-out loss. Linux only.

    python benchmarks/large_table.py --run flexemble --budget 120
    PEERS/bin/python benchmarks/large_table.py --run autogluon --budget 240
    PEERS/bin/python benchmarks/large_table.py --run flaml --budget 240

flexemble reads the file within its budget; the peers are handed a frame.
"""

import argparse
import os
import tempfile
import threading
from contextlib import chdir, suppress
from pathlib import Path

import pandas as pd
import psutil
from automl import CONTENDERS, timed
from datasets import Results, Table, markdown
from generated import TARGET, generate, write_csv


def watch_memory(peaks, done):
    """Proportional set sizes, so that pages which workers share count once."""
    own = psutil.Process()
    while not done.wait(1):
        with suppress(psutil.NoSuchProcess):
            peaks.append(sum(p.memory_full_info().pss for p in [own, *own.children(True)]))


def measure(name, rows, budget):
    fit, test = CONTENDERS[name](), generate(50_000, seed=2**40)
    table, peaks, done = Table("generated", test, TARGET, "regression"), [], threading.Event()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        path = write_csv(Path("generated.csv"), rows)
        data = path if name == "flexemble" else pd.read_csv(path)
        threading.Thread(target=watch_memory, args=(peaks, done), daemon=True).start()
        (predict, _, _), seconds = timed(fit, table, data, budget, 0)
        done.set()
        loss = table.loss(test, predict(test.drop(columns=TARGET)))
    return {"loss": loss, "seconds": seconds, "peak_gib": max(peaks) / 2**30}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", choices=CONTENDERS, default="flexemble")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--budget", type=int, default=120)
    parser.add_argument("--results", type=os.path.abspath, default=Results.beside(__file__))
    arguments = parser.parse_args()
    name, rows, budget = arguments.run, arguments.rows, arguments.budget
    results = Results(arguments.results)
    results.measure(lambda: measure(name, rows, budget), contender=name, rows=rows, budget=budget)
    print("Targets: on time, under 4 GiB, and a lower loss than the peers at twice the budget.\n")
    print(markdown(results.frame.set_index("contender")))


if __name__ == "__main__":
    main()
