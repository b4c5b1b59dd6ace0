"""Refitting the chosen members on all rows, against averaging their fold models."""

import argparse
from contextlib import closing
from functools import partial
from itertools import product
from time import monotonic

import numpy as np
from datasets import TUNING, Results, geometric_mean, load, markdown, with_interval

from flexemble import Options
from flexemble.ensemble.choices import Pool
from flexemble.ensemble.learners import built_in_learners, start_fit
from flexemble.ensemble.portfolio import Portfolio
from flexemble.evaluation.fit import Cost
from flexemble.fitting.fitter import start_workers
from flexemble.fitting.validation import table_rows, validate
from flexemble.search.loop import Search
from flexemble.search.strategies import Listed
from flexemble.tables import load_test_table, load_training_table


def both_ways(problem, recipe, rounds, test):
    def outputs(rows, rounds):
        fit = start_fit(recipe.family, recipe.params, rows, problem.seed)
        fit.grow(rounds)
        return fit.predict(test)

    averaged = np.mean([outputs(train, rounds) for train, _ in problem.splits], axis=0)
    return outputs(problem.rows, problem.final_rounds(rounds)), averaged


def measure(table, seed, workers, seconds):
    options = Options.parse(target=table.target, task=table.task, folds=5, seed=seed)
    train, test = table.split(seed)
    training = load_training_table(train, options)
    validation = validate(training, options, seconds * workers.count)
    problem, test = validation.problem, table_rows(load_test_table(test, training))
    workers.share(problem)
    search, end = Search(problem, workers, built_in_learners()), monotonic() + seconds
    search.run("members", Listed(Portfolio(problem, validation.haste).recipes()), None, lambda: end)
    trials = search.complete()
    blend = Pool(problem, trials, problem.scored.weights[None], Cost()).ensemble(0)
    jobs = [partial(both_ways, recipe=t.recipe, rounds=t.scores.rounds, test=test) for t in trials]
    futures = [
        weight and workers.submit(job, 600) for job, weight in zip(jobs, blend.weights, strict=True)
    ]
    pairs = [future.result() if future else [np.zeros_like(test.ideal)] * 2 for future in futures]
    refitted, averaged = (
        problem.metric.loss(test.y, blend.apply(way)) for way in zip(*pairs, strict=True)
    )
    return {"ratio": refitted / averaged}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--budget", type=float, default=8, help="Seconds to search for members.")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--results", default="refit.jsonl")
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
