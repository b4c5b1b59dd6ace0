"""A flexible booster against plain XGBoost with twice the trees, tuned by Optuna for as long.

python benchmarks/half_trees.py DATA                            # the target
python benchmarks/half_trees.py DATA --trees 10 --run levers    # our search less each lever
"""

import argparse
from functools import partial
from itertools import product
from time import perf_counter

import pandas as pd
import xgboost
from booster_rivals import Matrices, leaves, shared_values, tune_with_optuna
from datasets import Results, geometric_mean, load, markdown, with_interval

from flexemble import Options
from flexemble.tables import load_training_table
from flexemble.tuner import Tuner

TUNING = ["california_housing", "concrete", "energy_efficiency", "telco_churn", "wine_red"]
UNSEEN = ["auto_mpg", "bank_marketing", "wine_white"]  # Never used in tuning the booster search.
DEPTH = 6
LEVERS = {  # What each variant goes without.
    "no ramps: traditional, with the same levers": ["ramps"],
    "no teacher": ["teacher"],
    "nor resplitting": ["teacher", "resplit"],
    "nor regrowing": ["teacher", "resplit", "regrow"],
    "nor refitting: ramps only": ["teacher", "resplit", "regrow", "refit"],
}
RUNS = ("optuna", "flexemble", "levers")


def search(table, rows, **keywords):
    """flexemble's own booster search, without MLflow."""
    options = Options.parse(target=table.target, task=table.task, method="flexible", **keywords)
    with Tuner(options, standalone=True) as tuner:
        return tuner.fit(load_training_table(rows, options))


def ours(table, trees, seed, seconds, without):
    (train, test), started = table.split(seed), perf_counter()
    outcome = search(table, train, max_trees=trees, time_budget=seconds, seed=seed, without=without)
    seconds, model = perf_counter() - started, outcome.best.model
    return {
        "loss": table.loss(test, model.outputs(model.encode(test)), model.classes_),
        "leaves": leaves(xgboost.Booster(model_file=bytearray(model.booster))),
        "seconds": seconds,
        "trials": len(outcome.trials),
    }


def plain(table, trees, seed, seconds):
    (train, test), matrices, started = table.split(seed), Matrices(table), perf_counter()
    schedule, trials = tune_with_optuna(matrices, train, shared_values(trees, DEPTH), seconds, seed)
    booster = matrices.grow(schedule, matrices.of(train))
    seconds, loss = perf_counter() - started, matrices.loss(booster, matrices.of(test))
    return {"loss": loss, "leaves": leaves(booster), "seconds": seconds, "trials": trials}


def report(results):
    indexed = results.set_index(["trees", "table", "seed"])
    peer, summary = indexed[indexed.variant == "optuna"], {}
    for (variant, trees), rows in indexed.groupby(["variant", "trees"]):
        if variant == "optuna":
            continue
        ratios = (rows.loss / peer.loss).dropna().groupby("table").agg(geometric_mean)
        summary[variant, trees] = {
            "loss ratio (target 1)": with_interval(ratios),
            "on unseen tables": geometric_mean(ratios[ratios.index.isin(UNSEEN)]),
            "wins": f"{(ratios < 1).sum()} of {len(ratios)}",
            "splits": len(rows),
            "leaf ratio": geometric_mean((rows.leaves / peer.leaves).dropna()),
            "seconds / theirs": f"{rows.seconds.mean():.1f} / {peer.seconds[trees].mean():.1f}",
        }
    print(markdown(pd.DataFrame(summary).T.rename_axis(["search", "trees"])))
    ratios = indexed[indexed.variant == "flexemble"].loss / peer.loss
    print(markdown(ratios.groupby(["table", "trees"]).agg(geometric_mean).unstack()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--trees", nargs="+", type=int, default=[5, 10, 25])
    parser.add_argument("--tables", nargs="+", default=TUNING + UNSEEN)
    parser.add_argument("--run", nargs="*", choices=RUNS, default=list(RUNS[:2]))
    parser.add_argument("--results", default=Results.beside(__file__))
    arguments = parser.parse_args()
    results, seconds = Results(arguments.results), arguments.seconds
    for seed, name, trees in product(arguments.seeds, arguments.tables, arguments.trees):
        table = load(arguments.data, name)
        measure = partial(results.measure, table=name, trees=trees, seed=seed, budget=seconds)
        if "optuna" in arguments.run:
            measure(partial(plain, table, 2 * trees, seed, seconds), variant="optuna")
        if "flexemble" in arguments.run:
            measure(partial(ours, table, trees, seed, seconds, []), variant="flexemble")
        for variant, without in LEVERS.items() if "levers" in arguments.run else ():
            measure(partial(ours, table, trees, seed, seconds, without), variant=variant)
    report(results.frame[results.frame.budget == seconds])


if __name__ == "__main__":
    main()
