"""Table 6.1 of Ørebæk (2021): five trees, as deep as the table is wide, by MAE or error rate.

The thesis's protocol reports the best of many scores on two repeats of five shuffled folds, with
copies of a row on either side. Beside that stands a search on 75% of the rows, scored on the rest.
"""

import argparse
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
from boosters import search
from datasets import load
from harness import Results, markdown

from flexemble import Options
from flexemble.learners.families import built_in_families
from flexemble.learners.family import Workload
from flexemble.methods.booster import flexible_booster
from flexemble.methods.studies.protocol import Protocol, best
from flexemble.search.budget import Budget
from flexemble.search.machine import start_workers
from flexemble.tables import load_training_table

PUBLISHED = {  # The best entry of each row.
    "concrete": 3.4615,
    "housing": 2.3143,
    "car": 0.014181,
    "wine_red": 0.323957,
    "seoul_bike": 146.99,
    "satellite": 0.091297,
    "appliances": 32.7644,
}


def measure(table, seconds):
    metric = "mae" if table.task == "regression" else "error"
    settings = {"max_trees": 5, "max_depth": table.frame.shape[1] - 1, "time_budget": seconds}
    options = Options.parse(target=table.target, task=table.task, method="flexible", **settings)
    with closing(start_workers(options)) as workers:
        budget = Budget(seconds, workers=workers.count)
        protocol = Protocol(load_training_table(table.frame, options), workers, metric, 0, True)
        folds = replace(protocol.cross_validation(2), families=built_in_families(), budget=budget)
        flexible_booster(folds, options, Workload(protocol.rows))
    ours = protocol.score(best(folds.history.complete()).loss)
    row = {"published": PUBLISHED[table.name], "ours": ours, "trials": len(folds.history.trials())}

    train, test = table.split(0)
    settings["time_budget"] = seconds / 3  # It has fewer folds.
    for candidate in search(table, train, metric=metric, **settings).candidates:
        predicted, actual = candidate.model.predict(test), test[table.target]
        errors = np.abs(predicted - actual) if metric == "mae" else predicted != actual
        row[f"held out, {candidate.name}"] = float(errors.mean())
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--tables", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--results", default=Results.beside(__file__))
    arguments = parser.parse_args()
    results = Results(arguments.results)
    for name in arguments.tables:
        run = partial(measure, load(arguments.data, name), arguments.seconds)
        results.measure(run, table=name, seconds=arguments.seconds)
    print(markdown(results.frame.set_index("table")))


if __name__ == "__main__":
    main()
