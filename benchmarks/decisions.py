"""Deviances, quantiles, constraints and decision rules, against the usual way to get each.

python benchmarks/decisions.py DATA... --run flexemble lightgbm glm
PEERS/bin/python benchmarks/decisions.py DATA... --run autogluon
python benchmarks/decisions.py                                       # the report
"""

import warnings
from functools import partial

import decision_rivals as rivals
import numpy as np
from datasets import load
from harness import Results, geometric_mean, markdown, parser_for, scratch_store, timed
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

SECONDS = 30
QUANTILES = [0.1, 0.5, 0.9]
COSTS = {"fn": 5, "fp": 1}
PRECISIONS = (0.6, 0.7, 0.8)
UP, DOWN = "increasing", "decreasing"
# Each job's tables, with the options that describe the job on each.
JOBS = {
    "deviance": {
        "doctor_visits": {"metric": "poisson"},
        "medical_costs": {"metric": "tweedie", "exposure": "time"},
        "motorcycle_claims": {"metric": "poisson", "exposure": "duration"},
    },
    "quantiles": {
        name: {"quantiles": QUANTILES} for name in ("california_housing", "concrete", "diamonds")
    },
    "monotone": {
        "california_housing": {"monotone": {"median_income": UP}},
        "concrete": {"monotone": {"cement": UP, "age": UP, "water": DOWN}},
        "diamonds": {"monotone": {"Carat Weight": UP}},
    },
    "decision": {
        name: {"costs": COSTS} for name in ("bank_marketing", "card_defaults", "telco_churn")
    },
}


def ours(table, train, options):
    import flexemble

    result = flexemble.train(train, table.target, task=table.task, time_budget=SECONDS, **options)
    model = result.model
    predict = partial(model.predict_quantiles if "quantiles" in options else model.predict)
    predict.run_id = result.run_id
    return predict


CONTENDERS = {
    "flexemble": dict.fromkeys(JOBS, ours),
    "lightgbm": {
        "deviance": partial(rivals.tuned_lightgbm, seconds=2 * SECONDS),
        "monotone": partial(rivals.tuned_lightgbm, seconds=SECONDS),
        "decision": rivals.lightgbm_with_tuned_threshold,
    },
    "glm": {"deviance": rivals.glm},
    "autogluon": {"quantiles": partial(rivals.autogluon_quantiles, seconds=2 * SECONDS)},
}


def deviance(table, test, predict, options):
    exposure = rivals.exposure_of(test, options)
    rates = (test[table.target] / exposure, np.maximum(predict(test) / exposure, 1e-12))
    power = rivals.POWERS[options["metric"]]
    return {"loss": mean_tweedie_deviance(*rates, sample_weight=exposure, power=power)}


def pinball(table, test, predict, options):
    y, columns = test[table.target], np.asarray(predict(test)).T
    pairs = list(zip(QUANTILES, columns, strict=True))
    return {
        "loss": np.mean([mean_pinball_loss(y, own, alpha=level) for level, own in pairs]),
        "worst_coverage_miss": max(abs((y <= own).mean() - level) for level, own in pairs),
    }


def constrained(table, test, predict, options):
    violations = 0
    for column, direction in options["monotone"].items():
        values = np.linspace(0, 2 * test[column].max(), 30)
        curves = np.array([predict(test[:200].assign(**{column: value})) for value in values])
        rises = np.diff(curves, axis=0) * (1 if direction == UP else -1)
        violations += int((rises < -1e-6 * test[table.target].std()).sum())
    return {"loss": table.loss(test, predict(test)), "violations": violations}


def cost(table, test, predict, options):
    positive = rivals.rarer_label(test[table.target])
    is_positive = (test[table.target] == positive).to_numpy()
    is_flagged = predict(test) == positive
    misses, alarms = (is_positive & ~is_flagged).mean(), (~is_positive & is_flagged).mean()
    row = {"loss": COSTS["fn"] * misses + COSTS["fp"] * alarms}
    if run_id := getattr(predict, "run_id", None):
        for wanted in PRECISIONS:
            if (model := with_precision(run_id, wanted)) is not None:
                row[f"precision_{wanted}"] = is_positive[model.predict(test) == positive].mean()
    return row


def with_precision(run_id, wanted):
    """None if flexemble refuses it as out of reach."""
    from flexemble import UserError
    from flexemble.tracking.publishing import register_run

    try:
        return register_run(run_id, None, False, {"min_precision": wanted}).model
    except UserError:
        return None


JUDGES = {"deviance": deviance, "quantiles": pinball, "monotone": constrained, "decision": cost}


def measure(fit, job, table):
    train, test = table.split(0)
    options = JOBS[job][table.name]
    predict, seconds = timed(fit, table, train, options)
    return {**JUDGES[job](table, test, predict, options), "seconds": seconds}


def report(results):
    for job, rows in results.groupby("job", sort=False):
        losses = rows.pivot(index="table", columns="contender", values="loss")
        ratios = losses.drop(columns="flexemble").rdiv(losses.flexemble, axis=0)
        ratios.loc["geometric mean"] = ratios.apply(geometric_mean)
        print(f"{job}: our loss over theirs\n\n{markdown(ratios)}")
        print(markdown(rows.drop(columns="job").dropna(axis=1, how="all").set_index("table")))


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--run", nargs="*", choices=CONTENDERS, default=[])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    results = Results(arguments.results)
    warnings.simplefilter("ignore")
    with scratch_store():
        for contender in arguments.run:
            for job, fit in CONTENDERS[contender].items():
                for name in JOBS[job] if job in arguments.jobs else ():
                    run = partial(measure, fit, job, load(arguments.data, name))
                    results.measure(run, contender=contender, job=job, table=name)
    if not arguments.run:
        report(results.frame)


if __name__ == "__main__":
    main()
