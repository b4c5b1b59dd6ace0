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
import pandas as pd
from datasets import load
from harness import Results, geometric_mean, markdown, with_interval
from scipy.optimize import minimize

from flexemble import Options
from flexemble.learners.families import built_in_families
from flexemble.methods.paper import MIXED, PaperSearch
from flexemble.methods.paper_blends import CONFIGURATIONS
from flexemble.methods.paper_learners import Lasso
from flexemble.methods.studies.learners import ExactSupportVectors, PublishedForest
from flexemble.methods.studies.paper import SAMPLERS, compare
from flexemble.methods.studies.protocol import Protocol
from flexemble.search.machine import start_workers
from flexemble.search.scoring import cross_validate
from flexemble.tables import load_training_table
from flexemble.tuner import Tuner

TABLES = ["airfoil", "auto_mpg", "housing", "concrete", "diabetes", "energy_efficiency"]
TABLES += ["forest_fires", "admissions", "wine_white", "yacht"]
COLUMNS = [*MIXED, "average", "stacked", "cowe", "cowe-ith"]
# The paper grows every forest anew.
FAMILIES = {
    **built_in_families(),
    "lasso": Lasso(),
    "forest": PublishedForest(),
    "svm": ExactSupportVectors(),
}


def refit_combination(problem, configurations):
    scores = [cross_validate(problem, FAMILIES[c.family], c.params) for c in configurations]
    residuals = np.column_stack([s.outputs[:, 0] - problem.scored.y for s in scores])
    minimize(
        lambda weights: np.mean((residuals @ weights) ** 2),
        np.full(len(configurations), 1 / len(configurations)),
        method="SLSQP",
        bounds=[(0, 1)] * len(configurations),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    )


def refitting_seconds(protocol, split, repeat):
    """From one random combination on each core."""
    protocol.cross_validation(1, split.train)
    search = PaperSearch("random", repeat, protocol.workers.count * len(MIXED))
    sample = [[search.ask().configuration for _ in MIXED] for _ in range(protocol.workers.count)]
    started = perf_counter()
    for future in [
        protocol.workers.submit(partial(refit_combination, configurations=r), 600) for r in sample
    ]:
        future.result()
    return (perf_counter() - started) / len(sample) * CONFIGURATIONS ** len(MIXED)


def measure_paper(table, repeat, workers):
    options = Options.parse(target=table.target, task="regression")
    protocol = Protocol(load_training_table(table.frame, options), workers, "mse", 0)
    split, started = protocol.hold_out(repeat), perf_counter()
    compared = compare(protocol, split, SAMPLERS, CONFIGURATIONS * len(MIXED), repeat)
    seconds = (perf_counter() - started) / len(SAMPLERS)
    row = {"scores": {sampler: found.scores for sampler, found in compared.items()}}
    if not repeat:
        row["times_faster"] = refitting_seconds(protocol, split, repeat) / seconds
    return row


def measure_default(table, repeat, budget):
    options = Options.parse(target=table.target, task="regression", time_budget=budget, seed=repeat)
    split = Protocol(load_training_table(table.frame, options), None, "mse", 0).hold_out(repeat)
    with Tuner(options, standalone=True) as tuner:
        model = tuner.fit(load_training_table(table.frame.iloc[split.train], options)).best.model
    test = table.frame.iloc[split.valid]
    return {"default": table.loss(test, model.predict(test)) ** 2}


def report(results):
    paper = results[results.contender == "paper"]
    scores = pd.concat({(r.table, r.repeat): pd.DataFrame(r.scores).T for r in paper.itertuples()})
    scores = scores.rename_axis(["table", "repeat", "sampler"])[COLUMNS]
    by_sampler = scores.groupby(["table", "sampler"]).mean()
    means = by_sampler.groupby("table").mean()
    default = results.groupby("table").default.mean()
    print(markdown(means.assign(default=default)))
    for sampler, part in [*by_sampler.groupby("sampler"), ("all three", by_sampler)]:
        part = part.groupby("table").mean()
        best, beaten = (part.idxmin(axis=1) == "cowe-ith").sum(), (default < part["cowe-ith"]).sum()
        print(f"{sampler}: COWE-ITH is best on {best}, and the default beats it on {beaten}.")
    for name in ("cowe", "stacked", "average"):
        print(f"COWE-ITH over {name}: {with_interval(means['cowe-ith'] / means[name])}")
    print(f"The default over COWE-ITH: {with_interval(default / means['cowe-ith'])}")
    faster = geometric_mean(paper.times_faster.dropna())
    print(f"Times faster than refitting: {faster:.0f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--budget", type=float, default=8)
    parser.add_argument("--results", default=Results.beside(__file__))
    arguments = parser.parse_args()
    results = Results(arguments.results)
    with closing(start_workers(Options.parse(target="any"))) as workers:
        for repeat, name in product(range(arguments.repeats), TABLES):
            table = load(arguments.data, name)
            record = partial(results.measure, table=name, repeat=repeat)
            record(partial(measure_paper, table, repeat, workers), contender="paper")
            record(partial(measure_default, table, repeat, arguments.budget), contender="default")
    report(results.frame)


if __name__ == "__main__":
    main()
