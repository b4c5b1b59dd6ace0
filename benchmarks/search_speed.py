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
import pandas as pd
from booster_rivals import Matrices, tune_as_the_thesis, tune_with_optuna, values_per_tree
from datasets import Results, load, markdown
from half_trees import DEPTH, search

from flexemble import Options
from flexemble.learners.families import built_in_families
from flexemble.methods.distillation import DISTILLED_ROWS
from flexemble.methods.teacher import teach
from flexemble.problem.metrics import find_metric
from flexemble.problem.validation import FoldCounts, validate
from flexemble.search.scoring import cross_validate
from flexemble.tables import load_training_table

TREES = 5
SHARES = {"thesis": 1 / 50, "optuna": 1 / 3}


def fresh_loss(table, family, params, seed):
    rows = load_training_table(table.frame, Options.parse(target=table.target, task=table.task))
    problem = validate(rows, find_metric(None, rows.target), FoldCounts(5, 5), 1000 + seed).problem
    if params.get("teacher_weight"):
        folds = [
            replace(fold, distillation_set=teach(problem, number, DISTILLED_ROWS, np.inf))
            for number, fold in enumerate(problem.folds)
        ]
        problem = replace(problem, folds=tuple(folds))
    return problem.score(cross_validate(problem, built_in_families()[family], params).loss)


def theirs(table, peer, cap, seed):
    matrices, started = Matrices(table), perf_counter()
    if peer == "thesis":
        schedule, trials = tune_as_the_thesis(matrices, table.frame, TREES, DEPTH, cap, seed)
    else:
        suggest = values_per_tree(TREES, DEPTH)
        schedule, trials = tune_with_optuna(matrices, table.frame, suggest, cap, seed, 2000)
    seconds = perf_counter() - started
    params = {"trees": TREES, **{name: [tree[name] for tree in schedule] for name in schedule[0]}}
    return {
        "seconds": seconds,
        "trials": trials,
        "loss": fresh_loss(table, "xgboost", params, seed),
    }


def ours(table, budget, seed):
    started = perf_counter()
    outcome = search(table, table.frame, max_trees=TREES, time_budget=budget, seed=seed)
    seconds, (best,) = perf_counter() - started, outcome.best.members
    loss = fresh_loss(table, best.family, best.params, seed)
    return {"seconds": seconds, "trials": len(outcome.trials), "loss": loss}


def report(results):
    indexed = results.set_index(["peer", "table", "cap", "seed"])
    peer, own = (indexed[indexed.side == side] for side in ("theirs", "ours"))
    columns = {
        "their seconds": peer.seconds,
        "their trials": peer.trials,
        "our trials": own.trials,
        "times sooner": peer.seconds / own.seconds,
        "loss ratio": own.loss / peer.loss,
    }
    print("Targets: a loss ratio of 1 or less, 50 times sooner than the thesis, 3 than Optuna.\n")
    print(markdown(pd.DataFrame(columns).groupby(["peer", "table", "cap"]).median()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--cap", type=int, default=300)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+", default=["concrete", "housing"])
    parser.add_argument("--peers", nargs="+", choices=SHARES, default=list(SHARES))
    parser.add_argument("--results", default=Results.beside(__file__))
    arguments = parser.parse_args()
    results, cap = Results(arguments.results), arguments.cap
    for seed, name, peer in product(arguments.seeds, arguments.tables, arguments.peers):
        table = load(arguments.data, name)
        measure = partial(results.measure, table=name, peer=peer, cap=cap, seed=seed)
        seconds = measure(partial(theirs, table, peer, cap, seed), side="theirs")["seconds"]
        # A little less than the share, because a search may end just past its budget.
        measure(partial(ours, table, 0.9 * seconds * SHARES[peer], seed), side="ours")
    report(results.frame)


if __name__ == "__main__":
    main()
