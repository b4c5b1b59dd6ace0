"""flexemble against AutoGluon, FLAML and CatBoost: held-out loss, honesty and prediction speed.

    python benchmarks/automl.py DATA --run flexemble --budget 15
    PEERS/bin/python benchmarks/automl.py DATA --run autogluon autogluon-best flaml --budget 30
    PEERS/bin/python benchmarks/automl.py DATA --run catboost --budget 0
    python benchmarks/automl.py DATA --budget 15          # the report

With `--noisy` it takes the small, noisy tables, and its report compares our own budgets.

Libraries are imported before the clock starts, for every contender.
"""

import argparse
import os
import tempfile
from contextlib import chdir
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd
from datasets import NOISY, TUNING, UNSEEN, Results, geometric_mean, load, markdown, with_interval

BULK_ROWS = 100_000
BULK_TABLES = ("adult", "california_housing", "concrete")
PEERS = ("autogluon", "autogluon-best", "flaml", "catboost")


def flexemble_contender():
    import mlflow  # noqa: F401

    from flexemble import train

    def fit(table, rows, budget, seed):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{os.path.abspath('mlflow.db')}"  # noqa: PTH100
        result = train(rows, table.target, task=table.task, time_budget=budget, seed=seed)
        model = result.model
        predict = model.predict if table.task == "regression" else model.predict_proba
        return predict, model.classes_, result

    return fit


def autogluon_contender(preset):
    from autogluon.tabular import TabularPredictor

    def fit(table, rows, budget, seed):
        regression = table.task == "regression"
        kind = "binary" if rows[table.target].nunique() == 2 else "multiclass"
        predictor = TabularPredictor(
            table.target,
            problem_type="regression" if regression else kind,
            eval_metric="root_mean_squared_error" if regression else "log_loss",
            verbosity=0,
        ).fit(rows, time_limit=budget, presets=preset)
        predictor.persist()  # As its documentation advises for fast prediction.
        predict = predictor.predict if regression else predictor.predict_proba
        return predict, None if regression else predictor.class_labels, None

    return fit


def flaml_contender():
    from flaml import AutoML

    def fit(table, rows, budget, seed):
        regression, automl = table.task == "regression", AutoML()
        automl.fit(
            dataframe=rows,
            label=table.target,
            task=table.task,
            metric="rmse" if regression else "log_loss",
            time_budget=budget,
            seed=seed,
            verbose=0,
        )
        predict = automl.predict if regression else automl.predict_proba
        return predict, None if regression else automl.classes_, None

    return fit


def catboost_contender():
    from catboost import CatBoostClassifier, CatBoostRegressor

    def fit(table, rows, budget, seed):
        regression, features = table.task == "regression", rows.drop(columns=table.target)
        model = (CatBoostRegressor if regression else CatBoostClassifier)(
            random_seed=seed, verbose=0, cat_features=list(features.select_dtypes(exclude="number"))
        ).fit(features, rows[table.target])
        return (model.predict if regression else model.predict_proba), model.classes_, None

    return fit


CONTENDERS = {
    "flexemble": flexemble_contender,
    "autogluon": partial(autogluon_contender, None),
    "autogluon-best": partial(autogluon_contender, "best_quality"),
    "flaml": flaml_contender,
    "catboost": catboost_contender,
}


def timed(call, *arguments):
    started = perf_counter()
    return call(*arguments), perf_counter() - started


def measure(name, fit, table, budget, seed):
    train, test = table.split(seed)
    features = test.drop(columns=table.target)
    (predict, classes, result), seconds = timed(fit, table, train, budget, seed)
    row = {"loss": table.loss(test, predict(features), classes), "seconds": seconds}
    one_row = [timed(predict, features.iloc[[position]].copy())[1] for position in range(9)]
    row["one_row_ms"] = 1e3 * float(np.median(one_row))
    if table.name in BULK_TABLES and name in ("flexemble", "autogluon-best") and seed == 0:
        bulk = features.sample(BULK_ROWS, replace=True, random_state=0, ignore_index=True)
        row["rows_per_second"] = BULK_ROWS / timed(predict, bulk)[1]
    if result:
        row.update(score=result.score, trials=result.trials, candidate=result.candidate)
        row.update(cv_score=result.leaderboard.cv_score.iloc[0], guessing=result.baseline_score)
    if result and table.task == "regression":
        lower, upper = result.model.predict_interval(features, 0.9).T
        row["coverage"] = float(test[table.target].between(lower, upper).mean())
    return row


def report(results, budget):
    ours = results[(results.contender == "flexemble") & (results.budget == budget)]
    ours = ours.set_index(["table", "seed"])
    by_table, summary = {}, {}
    for peer in PEERS:
        theirs = results[(results.contender == peer) & results.budget.isin([0, 2 * budget])]
        theirs = theirs.set_index(["table", "seed"])
        if (ratios := (ours.loss / theirs.loss).dropna()).empty:
            continue
        by_table[peer] = ratios = ratios.groupby("table").agg(geometric_mean)
        faster = (ours.rows_per_second / theirs.rows_per_second).dropna()
        summary[peer] = {
            "loss ratio without our best table (target 0.98)": with_interval(sorted(ratios)[1:]),
            "on unseen tables": geometric_mean(ratios[ratios.index.isin(UNSEEN)]),
            "wins (target 75%)": f"{(ratios < 1).sum()} of {len(ratios)}",
            "splits": len((ours.loss / theirs.loss).dropna()),
            "seconds, ours / theirs": f"{ours.seconds.mean():.1f} / {theirs.seconds.mean():.1f}",
            "one row, times faster": geometric_mean((theirs.one_row_ms / ours.one_row_ms).dropna()),
            "100,000 rows, times faster": geometric_mean(faster) if len(faster) else "",
        }
    print(markdown(pd.DataFrame(summary).rename_axis("")))
    print(markdown(pd.DataFrame(by_table)))
    print(f"Longest run: {ours.seconds.max():.1f} s (limit {1.1 * budget + 3:.1f})")
    print(f"Score over held-out loss: {geometric_mean(ours.score / ours.loss):.3f} (0.98 to 1.08)")
    print(f"The folds' own score over it: {geometric_mean(ours.cv_score / ours.loss):.3f}")
    print(f"90% intervals cover: {ours.coverage.mean():.3f} (0.88 to 0.93)")


def report_budgets(results):
    """Each of our longer runs against the shortest on the same split."""
    ours = results[results.contender == "flexemble"]
    columns = ["loss", "seconds"]
    runs = ours.pivot(index=["table", "seed"], columns="budget", values=columns).dropna()
    shortest, *longer = runs.loss.columns
    for budget in longer:
        ratios = (runs.loss[budget] / runs.loss[shortest]).groupby("table").agg(geometric_mean)
        seconds = runs.seconds.groupby("table").mean().add_prefix("seconds of ")
        print(markdown(seconds.assign(ratio=ratios)))
        print(f"Loss at {budget} s over {shortest} s: {with_interval(ratios)} (target 1)")
    noise = ours[ours.table == "noise"]
    print(f"On noise, score over guessing: {sorted((noise.score / noise.guessing).round(3))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=os.path.abspath)
    parser.add_argument("--run", nargs="*", choices=CONTENDERS, default=[])
    parser.add_argument("--budget", type=int, default=15)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+", default=TUNING + UNSEEN)
    parser.add_argument("--noisy", dest="tables", action="store_const", const=NOISY)
    parser.add_argument("--results", type=os.path.abspath, default=Results.beside(__file__))
    arguments = parser.parse_args()
    results, budget = Results(arguments.results), arguments.budget
    for name in arguments.run:
        fit = CONTENDERS[name]()
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            for seed in arguments.seeds:
                for table in (load(arguments.data, table) for table in arguments.tables):
                    run = partial(measure, name, fit, table, budget, seed)
                    results.measure(run, contender=name, table=table.name, budget=budget, seed=seed)
    if not arguments.run:
        chosen = results.frame[results.frame.table.isin(arguments.tables)]
        report_budgets(chosen) if arguments.tables == NOISY else report(chosen, budget)


if __name__ == "__main__":
    main()
