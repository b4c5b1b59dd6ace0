"""Tables with text, ids and many levels: flexemble against AutoGluon and a hand-written recipe.

    python benchmarks/working.py DATA... --run flexemble --budget 30
    PEERS/bin/python benchmarks/working.py DATA... --run autogluon --budget 60
    python benchmarks/working.py DATA... --run recipe --budget 0 --recipe FILE
    python benchmarks/working.py DATA...                  # the report

FILE defines `practitioner(frame, target, task)`, which returns a function from rows to values or
to probabilities of the sorted classes. docs/benchmarks-working.md describes the one we ran.
"""

import argparse
import json
import os
import runpy
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from automl import autogluon_contender, flexemble_contender, timed
from datasets import Results, geometric_mean, load, markdown

# flexemble's handling of text and ids was designed on the first list, and never on the second.
TUNING = ["fine_foods", "birds", "movies", "movielens"]
UNSEEN = ["messages", "app_reviews", "lectures", "salaries"]
TIMED_ROWS = 25
LONG_TEXT_WORDS = 100


def recipe_contender(path):
    practitioner = runpy.run_path(path)["practitioner"]

    def fit(table, rows, budget, seed):
        classes = sorted(rows[table.target].unique())
        return practitioner(rows, table.target, table.task), classes, None

    return fit


def find(folders, name):
    for folder in folders:
        listed = json.loads((Path(folder) / "datasets.json").read_text())
        if any(entry["name"] == name for entry in listed):
            return load(folder, name)
    raise SystemExit(f"None of the folders lists {name}.")


def one_row_ms(predict, rows):
    positions = range(min(TIMED_ROWS, len(rows)))
    return 1e3 * float(np.median([timed(predict, rows.iloc[[p]].copy())[1] for p in positions]))


def with_long_text(features):
    """The rows in which some cell has about LONG_TEXT_WORDS words."""
    words = features.select_dtypes(exclude="number").map(lambda cell: len(str(cell).split()))
    return features[(abs(words - LONG_TEXT_WORDS) <= 5).any(axis=1)]


def measure(fit, table, budget, seed):
    train, test = table.split(seed)
    features = test.drop(columns=table.target)
    (predict, classes, result), seconds = timed(fit, table, train, budget, seed)
    row = {"loss": table.loss(test, predict(features), classes), "seconds": seconds}
    row["one_row_ms"] = one_row_ms(predict, features)
    if len(long_texts := with_long_text(features)) >= TIMED_ROWS // 2:
        row["long_text_ms"] = one_row_ms(predict, long_texts)
    if result:
        row.update(score=result.score, trials=result.trials, bytes=result.model.size)
    return row


def report(results):
    results = results.assign(run=results.contender + " " + results.budget.astype(str))
    losses = results.pivot_table(index="table", columns="run", values="loss", sort=False)
    ratios = losses["flexemble 30"] / losses[["autogluon 60", "recipe 0"]].min(axis=1)
    print(markdown(losses.assign(**{"ours over the better peer": ratios})))
    for name, tables in {"all": TUNING + UNSEEN, "tuning": TUNING, "unseen": UNSEEN}.items():
        chosen = ratios[ratios.index.isin(tables)].dropna()
        print(
            f"{name}: {geometric_mean(chosen):.3f} (target 0.97), worst {chosen.max():.3f} (1.03)"
        )
    for values in ("seconds", "one_row_ms", "long_text_ms", "bytes"):
        print(f"\n{values}\n")
        print(
            markdown(results.pivot_table(index="table", columns="run", values=values, sort=False))
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=os.path.abspath)
    parser.add_argument("--run", choices=["flexemble", "autogluon", "autogluon-v150", "recipe"])
    parser.add_argument("--label", help="The contender's name in the results, if not that.")
    parser.add_argument("--budget", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--recipe", type=os.path.abspath)
    parser.add_argument("--tables", nargs="+", default=TUNING + UNSEEN)
    parser.add_argument("--results", type=os.path.abspath, default=Results.beside(__file__))
    arguments = parser.parse_args()
    results = Results(arguments.results)
    if not arguments.run:
        report(results.frame)
        return
    fit = {
        "flexemble": flexemble_contender,
        "autogluon": partial(autogluon_contender, None),
        "autogluon-v150": partial(autogluon_contender, "best_v150"),
        "recipe": partial(recipe_contender, arguments.recipe),
    }[arguments.run]()
    key = {"contender": arguments.label or arguments.run, "budget": arguments.budget}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in arguments.tables:
            table = find(arguments.data, name)
            run = partial(measure, fit, table, arguments.budget, arguments.seed)
            results.measure(run, **key, table=name, seed=arguments.seed)


if __name__ == "__main__":
    main()
