"""flexemble against AutoML systems: held-out loss, honesty of the score, and prediction speed.

    python benchmarks/automl.py DATA... --suite clean --run flexemble --budget 15
    PEERS/bin/python benchmarks/automl.py DATA... --suite clean --run autogluon --budget 30
    PEERS/bin/python benchmarks/automl.py DATA... --suite clean --run catboost --budget 0
    python benchmarks/automl.py DATA... --suite working --run recipe --budget 0 --recipe FILE
    python benchmarks/automl.py --suite clean --budget 15          # the report

To measure another commit, put its `src` on PYTHONPATH and give it a `--label`.
"""

import os
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from contenders import CONTENDERS, recipe_contender
from datasets import TUNING, UNSEEN, load, many_rows
from harness import Results, geometric_mean, markdown, parser_for, scratch_store, timed

# Each has the tables on which flexemble's defaults were chosen, and then the others.
SUITES = {
    "clean": (TUNING, UNSEEN),
    "working": (
        ["fine_foods", "birds", "movies", "movielens", "salaries", "midwest_survey"],
        ["messages", "app_reviews", "lectures", "open_payments", "videogames"],
    ),
    "large": ([], ["flights"]),
}
TIMED_ROWS = 25
TIMING_SECONDS = 2
LONG_TEXT_WORDS = 100
BULK_ROWS = 50_000
BULK_TABLES = ("adult", "bank_marketing", "california_housing", "seoul_bike", "telco_churn")


def one_row_ms(predict, rows):
    positions = range(min(TIMED_ROWS, len(rows)))

    def median():
        return np.median([timed(predict, rows.iloc[[p]].copy())[1] for p in positions])

    return 1e3 * fastest(median)


def fastest(seconds_of):
    """Of as many runs as TIMING_SECONDS hold, since a shared machine has slow moments."""
    end = time.perf_counter() + TIMING_SECONDS
    least = seconds_of()
    while time.perf_counter() < end:
        least = min(least, seconds_of())
    return float(least)


def with_long_text(features):
    """The rows in which some cell has about LONG_TEXT_WORDS words."""
    texts = features[:5000].select_dtypes(exclude="number")
    words = texts.map(lambda cell: len(str(cell).split()))
    return features[:5000][(abs(words - LONG_TEXT_WORDS) <= 5).any(axis=1)]


def measure(fit, table, budget, seed):
    train, test = table.split(seed)
    features = test.drop(columns=table.target)
    (predict, classes, result), seconds = timed(fit, table, train, budget, seed)
    row = {"loss": table.loss(test, predict(features), classes), "seconds": seconds}
    if table.name in BULK_TABLES:
        getattr(predict, "faster", lambda: None)()
        bulk = many_rows(features, BULK_ROWS)
        row["rows_per_second"] = BULK_ROWS / fastest(lambda: timed(predict, bulk)[1])
    row["one_row_ms"] = one_row_ms(predict, features)
    if len(long_texts := with_long_text(features)) >= TIMED_ROWS // 2:
        row["long_text_ms"] = one_row_ms(predict, long_texts)
    return row | own_figures(result, table, test) if result else row


def own_figures(result, table, test):
    row = {"score": result.score, "trials": result.trials, "bytes": result.model.size}
    board = result.leaderboard.set_index("candidate")
    if "flexible" in board.index:
        row["booster_score"] = board.score["flexible"] / result.score
        row["booster_size"] = board["size"]["flexible"] / result.model.size
    if table.task == "regression":
        lower, upper = result.model.predict_interval(test, 0.9).T
        row["coverage"] = float(test[table.target].between(lower, upper).mean())
    return row


def report(results, suite, budget):
    tuning, unseen = SUITES[suite]
    results = results[results.table.isin(tuning + unseen)]
    results = results.assign(run=results.contender + " " + results.budget.astype(str))
    runs = dict(list(results.set_index(["table", "seed"]).groupby("run", sort=False)))
    ours = runs.pop(f"flexemble {budget}")

    def show(title, column, tables=slice(None)):
        ratios = pd.DataFrame({run: ours[column] / own[column] for run, own in runs.items()})
        ratios = ratios.groupby("table").agg(geometric_mean).loc[tables].dropna(how="all")

        def means(rows):
            return np.exp(np.log(rows).mean())

        summary = {
            "geometric mean": means(ratios),
            "without our best table": ratios.apply(lambda own: means(own.sort_values()[1:])),
            "unseen tables": means(ratios[ratios.index.isin(unseen)]),
            "median": ratios.median(),
            "below 1": (ratios < 1).sum(),
        }
        print(f"{title}\n\n{markdown(pd.concat([ratios, pd.DataFrame(summary).T]))}")

    show("Our loss over theirs", "loss")
    show("Our time for one row over theirs", "one_row_ms")
    if ours.rows_per_second.notna().any():
        show("Our rows a second over theirs", "rows_per_second")
    print(markdown(results.groupby("run").seconds.agg(["mean", "max"])))
    own = ours.drop(columns=["contender", "budget", "run"]).dropna(axis=1, how="all")
    print(markdown(own.assign(score_over_loss=own.score / own.loss)))


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--suite", choices=SUITES, default="clean")
    parser.add_argument("--tables", nargs="+", help="Default: the suite's.")
    parser.add_argument("--run", choices=[*CONTENDERS, "recipe"])
    parser.add_argument("--label", help="The contender's name in the results, if not that.")
    parser.add_argument("--budget", type=int, default=15)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--recipe", type=os.path.abspath)
    arguments = parser.parse_args()
    results = Results(arguments.results)
    if not arguments.run:
        report(results.frame, arguments.suite, arguments.budget)
        return
    warnings.simplefilter("ignore")
    fit = CONTENDERS.get(arguments.run, partial(recipe_contender, arguments.recipe))()
    key = {"contender": arguments.label or arguments.run, "budget": arguments.budget}
    tuning, unseen = SUITES[arguments.suite]
    with scratch_store():
        for seed in arguments.seeds:
            for name in arguments.tables or tuning + unseen:
                run = partial(measure, fit, load(arguments.data, name), arguments.budget, seed)
                results.measure(run, **key, table=name, seed=seed)


if __name__ == "__main__":
    main()
