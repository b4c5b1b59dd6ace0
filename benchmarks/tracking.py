"""What tracking costs a run, and how fast the command line answers.

    python benchmarks/tracking.py [--trials 2000] [--repeats 5]

Tunes 5-tree boosters on scikit-learn's diabetes table, twice on one new SQLite store: the first run
also creates the store, and the second also challenges a champion. Logging is all that follows the
search (files, report, runs, pyfunc, registry, promotion), the opening of the run, and the batches
sent meanwhile. Importing mlflow and opening the store, a fixed cost, is shown apart.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

RUN_SECONDS = 60


def timed_training(folder, trials, sampler):
    """The trials run, and the seconds of start-up, logging and the whole call."""
    os.chdir(folder)
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
    os.environ.update(FLEXEMBLE_HOME=folder, MLFLOW_DISABLE_TELEMETRY="true")
    from sklearn.datasets import load_diabetes

    from flexemble import training

    spans = defaultdict(list)

    def watch(owner, name, before=lambda: None):
        original = getattr(owner, name)

        def watched(*arguments, **keywords):
            before()
            began = time.perf_counter()
            try:
                return original(*arguments, **keywords)
            finally:
                spans[name].append((began, time.perf_counter()))

        setattr(owner, name, watched)

    watch(training._Training, "run")
    watch(training._Training, "_begin")
    # Watched only once training has imported it, so that training pays for that import.
    sender = "flexemble.tracking.trial_log"
    watch(training.Tuner, "fit", before=lambda: watch(sys.modules[sender], "log_entry"))

    options = {"target": "target", "method": "traditional", "max_trees": 5, "folds": 3}
    options |= {"trials": trials, "sampler": sampler}
    result = training.run_training(load_diabetes(as_frame=True).frame, options)
    [run], [opening], [search] = spans["run"], spans["_begin"], spans["fit"]
    batches = sum(end - start for start, end in spans["log_entry"])
    logging = (search[0] - opening[0]) + batches + (run[1] - search[1])
    return result.trials, opening[0] - run[0], logging, result.seconds


def help_seconds(repeats, *words):
    command = [Path(sys.executable).with_name("flexemble"), *words, "--help"]
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    lines = ["| Measure | Seconds | Ratio | Target |", "|---|---|---|---|"]
    with TemporaryDirectory() as folder:
        # Another sampler, so that the second run is no mere reseeding and is really compared.
        for case, sampler in (("new store", "tpe"), ("with a champion", "random")):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                job = fresh.submit(timed_training, folder, arguments.trials, sampler)
                trials, start_up, logging, whole = job.result()
            lines += [
                f"| Logging {trials:,} trials, {case} (the run took {whole:.0f} s) | {logging:.2f} "
                f"| {logging / RUN_SECONDS:.1%} of {RUN_SECONDS} s | under 5% |",
                f"| Starting mlflow beside the workers, {case} | {start_up:.2f} "
                f"| {start_up / RUN_SECONDS:.1%} of {RUN_SECONDS} s | none |",
            ]
    for words in ((), ("train",)):
        seconds = help_seconds(arguments.repeats, *words)
        command = " ".join(["flexemble", *words, "--help"])
        lines.append(f"| `{command}` | {seconds:.2f} | {seconds / 0.5:.0%} of 0.5 s | under 100% |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
