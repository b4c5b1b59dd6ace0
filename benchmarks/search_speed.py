"""How soon flexemble matches the thesis's recipe, and Optuna over per-tree XGBoost, at five trees.

Each peer runs to its cap, and flexemble gets the target's share of that time. Both winners are then
scored on fresh folds, where a teacher is fitted again from each fold's training rows.
"""

import argparse
from dataclasses import replace
from functools import partial
from itertools import product
from time import perf_counter

import numpy as np
from booster_rivals import Matrices, tune_as_the_thesis, tune_with_optuna, values_per_tree
from datasets import Results, load, markdown
from half_trees import DEPTH, search

from flexemble import Options
from flexemble.ensemble.learners import start_fit
from flexemble.ensemble.teacher import teach
from flexemble.evaluation.scoring import cross_validate
from flexemble.fitting.lessons import LESSON_ROWS
from flexemble.fitting.validation import validate
from flexemble.tables import load_training_table

TREES = 5
SHARES = {"thesis": 1 / 50, "optuna": 1 / 3}


def fresh_loss(table, family, params, seed):
    options = Options.parse(target=table.target, task=table.task, folds=5, seed=1000 + seed)
    problem = validate(load_training_table(table.frame, options), options, core_seconds=120).problem
    if params.get("teaching"):
        lessons = (teach(problem, fold, LESSON_ROWS, np.inf) for fold in range(5))
        folds = (
            replace(f, lesson=lesson) for f, lesson in zip(problem.folds, lessons, strict=True)
        )
        problem = replace(problem, folds=tuple(folds))
    return problem.score(cross_validate(problem, partial(start_fit, family), params).loss)


def race(table, peer, cap, seed):
    matrices, started = Matrices(table), perf_counter()
    if peer == "thesis":
        schedule, trials = tune_as_the_thesis(matrices, table.frame, TREES, DEPTH, cap, seed)
    else:
        suggest = values_per_tree(TREES, DEPTH)
        schedule, trials = tune_with_optuna(matrices, table.frame, suggest, cap, seed, 2000)
    peer_seconds, started = perf_counter() - started, perf_counter()
    budget = peer_seconds * SHARES[peer]
    (ours,) = search(
        table, table.frame, max_trees=TREES, time_budget=budget, seed=seed
    ).best.members
    seconds = perf_counter() - started
    theirs = {"trees": TREES, **{name: [tree[name] for tree in schedule] for name in schedule[0]}}
    return {
        "peer_trials": trials,
        "peer_seconds": peer_seconds,
        "times_sooner": peer_seconds / seconds,
        "loss_ratio": fresh_loss(table, ours.family, ours.params, seed)
        / fresh_loss(table, "xgboost", theirs, seed),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--cap", type=int, default=300)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+", default=["concrete", "housing"])
    parser.add_argument("--peers", nargs="+", choices=SHARES, default=list(SHARES))
    parser.add_argument("--results", default="search_speed.jsonl")
    arguments = parser.parse_args()
    results = Results(arguments.results)
    for seed, name, peer in product(arguments.seeds, arguments.tables, arguments.peers):
        run = partial(race, load(arguments.data, name), peer, arguments.cap, seed)
        results.measure(run, table=name, peer=peer, cap=arguments.cap, seed=seed)
    print("Targets: a loss ratio of 1 or less, 50 times sooner than the thesis, 3 than Optuna.\n")
    print(markdown(results.frame.drop(columns="seed").groupby(["peer", "table", "cap"]).median()))


if __name__ == "__main__":
    main()
