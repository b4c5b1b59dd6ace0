"""Table 3 of Shahhosseini, Hu and Pham (2019) on its ten tables, with our default beside it.

The paper's way, refitting each combination and solving by SLSQP, is timed on a sample of
combinations and scaled to all 625.
"""

import argparse
from contextlib import closing
from functools import partial
from itertools import product
from time import perf_counter

import numpy as np
from datasets import Results, geometric_mean, load, markdown
from scipy.optimize import minimize

from flexemble import Options
from flexemble.ensemble.learners import start_fit
from flexemble.ensemble.paper import CONFIGURATIONS, MIXED, PaperSearch
from flexemble.evaluation.scoring import cross_validate
from flexemble.fitting import Fitter
from flexemble.fitting.fitter import start_workers
from flexemble.studies.bench import Bench
from flexemble.studies.paper import SAMPLERS, compare
from flexemble.tables import load_training_table

TABLES = ["airfoil", "auto_mpg", "housing", "concrete", "diabetes", "energy_efficiency"]
TABLES += ["forest_fires", "admissions", "wine_white", "yacht"]
COLUMNS = [*MIXED, "average", "stacked", "cowe", "cowe-ith"]


def refit_combination(problem, recipes):
    scores = [cross_validate(problem, partial(start_fit, r.family), r.params) for r in recipes]
    residuals = np.column_stack([s.outputs[:, 0] - problem.scored.y for s in scores])
    minimize(
        lambda weights: np.mean((residuals @ weights) ** 2),
        np.full(len(recipes), 1 / len(recipes)),
        method="SLSQP",
        bounds=[(0, 1)] * len(recipes),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    )


def refitting_seconds(bench, split, repeat):
    """From one random combination on each core."""
    bench.cross_validation(1, split.train)
    search = PaperSearch("random", repeat, bench.workers.count, exact=True)
    sample = [[search.ask() for _ in MIXED] for _ in range(bench.workers.count)]
    started = perf_counter()
    for future in [
        bench.workers.submit(partial(refit_combination, recipes=r), 600) for r in sample
    ]:
        future.result()
    return (perf_counter() - started) / len(sample) * CONFIGURATIONS ** len(MIXED)


def measure(table, workers, repeat, samplers, budget):
    options = Options.parse(target=table.target, task="regression", time_budget=budget, seed=repeat)
    training = load_training_table(table.frame, options)
    bench = Bench(training, workers, "mse", 0)
    split, started = bench.hold_out(repeat), perf_counter()
    trials = CONFIGURATIONS * len(MIXED)
    scores = [compare(bench, split, sampler, trials, repeat)[0] for sampler in samplers]
    seconds = (perf_counter() - started) / len(samplers)
    row = {name: float(np.mean([score[name] for score in scores])) for name in COLUMNS}
    row["times_faster"] = refitting_seconds(bench, split, repeat) / seconds
    with Fitter(options, standalone=True) as fitter:
        model = fitter.fit(load_training_table(table.frame.iloc[split.train], options)).best.model
    test = table.frame.iloc[split.valid]
    return {**row, "default": table.loss(test, model.predict(test)) ** 2}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=SAMPLERS)
    parser.add_argument("--budget", type=float, default=15)
    parser.add_argument("--results", default="paper_table.jsonl")
    arguments = parser.parse_args()
    results = Results(arguments.results)
    with closing(start_workers(Options.parse(target="any"))) as workers:
        for repeat, name in product(range(arguments.repeats), TABLES):
            table = load(arguments.data, name)
            run = partial(measure, table, workers, repeat, arguments.samplers, arguments.budget)
            results.measure(run, table=name, repeat=repeat)
    means = results.frame.drop(columns="repeat").groupby("table").mean()
    print(markdown(means))
    wins = means["cowe-ith"] < means[COLUMNS[:-1]].min(axis=1)
    print(f"COWE-ITH is best on {wins.sum()} of {len(means)} (published: 9 of 10).")
    print(f"The default beats it on {(means.default < means['cowe-ith']).sum()} (target 9).")
    print(f"Times faster than refitting: {geometric_mean(means.times_faster):.0f} (target 10).")


if __name__ == "__main__":
    main()
