"""Refitting the chosen members on all rows, against averaging their fold models."""

import argparse
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
from datasets import TUNING, geometric_mean, load, markdown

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


def measure(table, workers, members):
    options = Options.parse(target=table.target, task=table.task, folds=5)
    train, test = table.split(0)
    training = load_training_table(train, options)
    problem, test = (
        validate(training, options, 120).problem,
        table_rows(load_test_table(test, training)),
    )
    workers.share(problem)
    search = Search(problem, workers, built_in_learners())
    search.run("members", Listed(Portfolio(problem).recipes()), members)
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
    return refitted / averaged


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--members", type=int, default=9)
    arguments = parser.parse_args()
    with closing(start_workers(Options.parse(target="any"))) as workers:
        ratios = {n: measure(load(arguments.data, n), workers, arguments.members) for n in TUNING}
    ratios["geometric mean"] = geometric_mean(list(ratios.values()))
    print(
        markdown(pd.DataFrame({"held-out loss, refitted / averaged": ratios}).rename_axis("table"))
    )


if __name__ == "__main__":
    main()
