"""Refitting the chosen members on all rows, against averaging their fold models."""

import argparse
from contextlib import closing
from functools import partial
from itertools import product

import numpy as np
from datasets import TUNING, Results, geometric_mean, load, markdown, with_interval

from flexemble import Options
from flexemble.learners.families import built_in_families
from flexemble.learners.family import Workload
from flexemble.learners.fit import Resources
from flexemble.methods.portfolio import portfolio
from flexemble.problem.metrics import find_metric
from flexemble.problem.objective import table_rows
from flexemble.problem.validation import FoldCounts, validate
from flexemble.search.budget import Budget
from flexemble.search.loop import Search
from flexemble.search.machine import start_workers
from flexemble.search.strategies import Listed
from flexemble.selection.ensemble import regularised_ensemble
from flexemble.selection.pool import Pool
from flexemble.tables import load_test_table, load_training_table

FAMILIES = built_in_families()


def both_ways(problem, trial, rounds, test):
    def outputs(rows, rounds):
        fit = FAMILIES[trial.family].start(trial.params, rows, Resources(problem.seed))
        fit.grow(rounds)
        return fit.predict(test)

    averaged = np.mean([outputs(train, rounds) for train, _ in problem.splits], axis=0)
    return outputs(problem.rows, problem.final_rounds(rounds)), averaged


def measure(table, seed, workers, seconds):
    options = Options.parse(target=table.target, task=table.task, folds=5, seed=seed)
    train, test = table.split(seed)
    training = load_training_table(train, options)
    metric = find_metric(None, training.target)
    problem = validate(training, metric, FoldCounts(5, 5), seed).problem
    test = table_rows(load_test_table(test, training), metric)
    search = Search(problem, workers, FAMILIES, Budget(seconds, workers=workers.count))
    search.run("members", Listed(portfolio(FAMILIES.values(), Workload(problem.rows))))
    trials = search.history.complete()
    blend = Pool(problem, trials).choose(regularised_ensemble)
    jobs = [partial(both_ways, trial=t, rounds=t.scores.rounds, test=test) for t in trials]
    futures = [
        weight and workers.submit(job, 600) for job, weight in zip(jobs, blend.weights, strict=True)
    ]
    pairs = [
        future.result() if future else [np.zeros_like(test.perfect_outputs)] * 2
        for future in futures
    ]
    refitted, averaged = (
        problem.metric.loss(test.y, blend.apply(way)) for way in zip(*pairs, strict=True)
    )
    return {"ratio": refitted / averaged}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--budget", type=float, default=8, help="Seconds to search for members.")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--results", default=Results.beside(__file__))
    arguments = parser.parse_args()
    results = Results(arguments.results)
    with closing(start_workers(Options.parse(target="any"))) as workers:
        for seed, name in product(arguments.seeds, TUNING):
            run = partial(measure, load(arguments.data, name), seed, workers, arguments.budget)
            results.measure(run, table=name, seed=seed)
    ratios = results.frame.groupby("table").ratio.agg(geometric_mean)
    print(markdown(ratios.to_frame("held-out loss, refitted / averaged")))
    print(f"All: {with_interval(ratios)}")


if __name__ == "__main__":
    main()
