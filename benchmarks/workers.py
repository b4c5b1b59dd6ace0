"""How trials scale from one core to two, locally and on Dask, and what a trial costs the driver."""

from contextlib import closing, contextmanager
from time import monotonic, process_time

import distributed
import numpy as np
import pandas as pd
from datasets import markdown
from generated import TARGET, generate

from flexemble import Options
from flexemble.ensemble.learners import built_in_learners
from flexemble.fitting.fitter import start_workers
from flexemble.fitting.validation import validate
from flexemble.search.loop import Search
from flexemble.search.strategies import Listed
from flexemble.search.trial import Recipe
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
    workers.share(problem)
    search, rates = Search(problem, workers, built_in_learners()), np.linspace(0.1, 0.2, TRIALS)
    recipes = [Recipe("xgboost", {"trees": 25, "max_depth": 4, "learning_rate": r}) for r in rates]
    search.run("start-up", Listed(recipes), 2 * workers.count)
    started, used = monotonic(), process_time()
    search.run("timed", Listed(recipes), deadline=lambda: started + 3600)
    return {
        "trials a second": TRIALS / (monotonic() - started),
        "seconds a trial": np.mean([trial.seconds for trial in search.complete("timed")]),
        "driver's ms a trial": 1e3 * (process_time() - used) / TRIALS,
    }


def main():
    options = Options.parse(target=TARGET, folds=5)
    problem, rows = validate(load_training_table(generate(6000), options), options, 120).problem, {}
    for place in ("local", "dask"):
        for count in (1, 2):
            with workers_on(place, count) as workers:
                rows[place, count] = measure(problem, workers)
        ratio = rows[place, 2]["trials a second"] / rows[place, 1]["trials a second"]
        print(f"{place}: two cores give {ratio:.2f} times the trials of one (target 1.8).")
    print(markdown(pd.DataFrame(rows).T.rename_axis(["workers", "cores"])))


if __name__ == "__main__":
    main()
