"""A flexible booster against XGBoost with four times the splits or twice the trees, and FIGS.

    python benchmarks/boosters.py DATA --run optuna flexemble
    python benchmarks/boosters.py DATA --run "equal trees" "no teacher" --seeds 0
    PEERS/bin/python benchmarks/boosters.py DATA --run figs --seeds 0
    python benchmarks/boosters.py DATA --run optuna flexemble --unit trees --sizes 10
    python benchmarks/boosters.py DATA                                  # the report

XGBoost is tuned by Optuna on both cores, for as long as flexemble searches.
"""

from functools import partial
from itertools import product

import pandas as pd
from datasets import load
from harness import Results, geometric_mean, markdown, parser_for, timed, with_interval

TUNING = ["california_housing", "concrete", "energy_efficiency", "telco_churn", "wine_red"]
UNSEEN = ["auto_mpg", "bank_marketing", "wine_white"]  # Never used in tuning the booster search.
SECONDS = 5
DEPTH = 6  # Where trees are counted.
PEERS_SHARE = {"splits": 4, "trees": 2}


def search(table, rows, **keywords):
    """flexemble's own booster search, without MLflow."""
    from flexemble import Options
    from flexemble.tables import load_training_table
    from flexemble.tuner import Tuner

    options = Options.parse(target=table.target, task=table.task, method="flexible", **keywords)
    with Tuner(options, standalone=True) as tuner:
        return tuner.fit(load_training_table(rows, options))


def ours(table, unit, size, seed, without=(), seconds=SECONDS):
    train, test = table.split(seed)
    limit = {f"max_{unit}": size}
    best = search(table, train, time_budget=seconds, seed=seed, without=list(without), **limit).best
    loss = table.loss(test, best.model.outputs(best.model.inputs(test)), best.model.classes_)
    return {"loss": loss, "splits": best.splits}


def with_optuna(table, unit, size, seed, seconds=SECONDS):
    import booster_rivals as rivals

    train, test = table.split(seed)
    matrices = rivals.Matrices(table)
    size *= PEERS_SHARE[unit]
    if unit == "trees":
        suggest = rivals.shared_values(size, DEPTH)
    else:
        suggest = rivals.shared_values_within(size, matrices.settings.get("num_class", 1))
    schedule, trials, found_at = rivals.tune_with_optuna(matrices, train, suggest, seconds, seed)
    booster = matrices.grow(schedule, matrices.of(train))
    loss = matrices.loss(booster, matrices.of(test))
    return {
        "loss": loss,
        "splits": rivals.count_splits(booster),
        "trials": trials,
        "found_at": found_at,
    }


def with_figs(table, unit, size, seed):
    """It takes numbers only, and has no other setting to tune."""
    from imodels import FIGSClassifier, FIGSRegressor

    train, test = table.split(seed)
    numbers = pd.get_dummies(pd.concat([train, test]).drop(columns=table.target), dtype=float)
    numbers = numbers.fillna(numbers[: len(train)].median()).to_numpy()
    if table.task == "regression":
        model = FIGSRegressor(max_rules=size).fit(numbers[: len(train)], train[table.target])
        return {"loss": table.loss(test, model.predict(numbers[len(train) :]))}
    codes, classes = pd.factorize(train[table.target], sort=True)
    model = FIGSClassifier(max_rules=size).fit(numbers[: len(train)], codes)
    return {"loss": table.loss(test, model.predict_proba(numbers[len(train) :]), classes)}


CONTENDERS = {
    "optuna": with_optuna,
    "figs": with_figs,
    "flexemble": ours,
    "equal trees": partial(ours, without=["sizes"]),
    "no teacher": partial(ours, without=["teacher"]),
}


def with_seconds(run):
    row, seconds = timed(run)
    return {**row, "seconds": round(seconds, 2)}


def report(results):
    losses = results.pivot(
        index=["unit", "size", "table", "seed"], columns="contender", values="loss"
    )
    for rival in losses.columns.drop("flexemble"):
        ratios = (losses.flexemble / losses[rival]).dropna()
        by_table = ratios.groupby(["table", "unit", "size"]).agg(geometric_mean)
        by_table = by_table.unstack(["unit", "size"])
        summary = {
            "all": by_table.apply(lambda column: with_interval(column.dropna())),
            "median": by_table.median(),
            "unseen": by_table[by_table.index.isin(UNSEEN)].apply(geometric_mean),
            "lower on": (by_table < 1).sum(),
        }
        shown = pd.concat([by_table, pd.DataFrame(summary).T])
        print(f"Our loss over {rival}'s\n\n{markdown(shown.rename_axis('table'))}")
    print(markdown(results.groupby(["contender", "unit", "size"])[["seconds", "splits"]].mean()))


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--run", nargs="*", choices=CONTENDERS, default=[])
    parser.add_argument("--unit", choices=PEERS_SHARE, default="splits")
    parser.add_argument("--sizes", nargs="+", type=int, default=[30, 100, 400])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+", default=TUNING + UNSEEN)
    arguments = parser.parse_args()
    results = Results(arguments.results)
    unit = arguments.unit
    for seed, name, size, run in product(
        arguments.seeds, arguments.tables, arguments.sizes, arguments.run
    ):
        contender = partial(CONTENDERS[run], load(arguments.data, name), unit, size, seed)
        key = {"contender": run, "table": name, "unit": unit, "size": size, "seed": seed}
        results.measure(partial(with_seconds, contender), **key)
    if not arguments.run:
        report(results.frame)


if __name__ == "__main__":
    main()
