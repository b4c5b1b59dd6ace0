"""How trials scale from one core to two, locally and on Dask, and what a trial costs the driver."""

from contextlib import closing, contextmanager
from time import monotonic, process_time

import distributed
import numpy as np
import pandas as pd
from datasets import markdown
from generated import TARGET, generate

from flexemble import Options
from flexemble.learners.families import built_in_families
from flexemble.learners.family import Configuration
from flexemble.problem.metrics import find_metric
from flexemble.problem.validation import FoldCounts, validate
from flexemble.search.budget import Budget
from flexemble.search.loop import Search
from flexemble.search.machine import start_workers
from flexemble.search.strategies import Listed
from flexemble.tables import load_training_table

TRIALS = 16


@contextmanager
def workers_on(place, count):
    if place == "local":
        with closing(start_workers(Options.parse(target=TARGET, jobs=count))) as workers:
            yield workers
        return
    settings = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=count, **settings) as cluster:
        options = Options.parse(target=TARGET, scheduler=cluster.scheduler_address)
        with closing(start_workers(options)) as workers:
            yield workers


def measure(problem, workers):
    search = Search(problem, workers, built_in_families(), Budget(3600, workers=workers.count))
    rates = np.linspace(0.1, 0.2, TRIALS)
    boosters = [
        Configuration("xgboost", {"trees": 25, "max_depth": 4, "learning_rate": r}) for r in rates
    ]
    search.run_counted("start-up", Listed(boosters), 2 * workers.count)
    started, used = monotonic(), process_time()
    search.run("timed", Listed(boosters))
    return {
        "trials a second": TRIALS / (monotonic() - started),
        "seconds a trial": np.mean([trial.seconds for trial in search.history.complete("timed")]),
        "driver's ms a trial": 1e3 * (process_time() - used) / TRIALS,
    }


def main():
    table = load_training_table(generate(6000), Options.parse(target=TARGET))
    problem = validate(table, find_metric(None, table.target), FoldCounts(5, 5), 0).problem
    rows = {}
    for place in ("local", "dask"):
        for count in (1, 2):
            with workers_on(place, count) as workers:
                rows[place, count] = measure(problem, workers)
        ratio = rows[place, 2]["trials a second"] / rows[place, 1]["trials a second"]
        print(f"{place}: two cores give {ratio:.2f} times the trials of one (target 1.8).")
    print(markdown(pd.DataFrame(rows).T.rename_axis(["workers", "cores"])))


if __name__ == "__main__":
    main()
