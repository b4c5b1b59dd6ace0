"""Whether awkward shapes end within 10% plus 3 s of the budget. The tables are generated."""

from functools import partial
from time import perf_counter

import mlflow  # noqa: F401  Imported before the clock starts, as in the other benchmarks.
import numpy as np
import pandas as pd
from datasets import Table
from harness import Results, markdown, parser_for, scratch_store

import flexemble

# Rows, columns and classes.
SHAPES = {
    "wide": (2000, 5000, 0),
    "wide, two classes": (2000, 5000, 2),
    "tall": (2_000_000, 10, 0),
    "100 classes": (20_000, 20, 100),
    "100 classes, few rows": (2000, 50, 100),
}
HELD_OUT = 2000


def generate(rows, columns, classes):
    """Ten columns, anywhere among the others, carry all the signal."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(rows, columns)).astype(np.float32)
    useful = features[:, rng.choice(columns, 10, replace=False)]
    if classes:
        y = (
            1.5 * useful @ rng.normal(size=(10, classes)) + rng.gumbel(size=(rows, classes))
        ).argmax(1)
    else:
        y = (
            useful @ rng.normal(size=10)
            + np.abs(useful[:, 0] * useful[:, 1])
            + rng.normal(size=rows)
        )
    return pd.DataFrame(features).add_prefix("x").assign(y=y)


def measure(name, budget):
    rows, columns, classes = SHAPES[name]
    frame = generate(rows + HELD_OUT, columns, classes)
    table = Table(name, frame, "y", "classification" if classes else "regression")
    started = perf_counter()
    result = flexemble.train(
        frame[:rows], "y", task=table.task, time_budget=budget, name=name[:4].strip(), promote=False
    )
    seconds = perf_counter() - started
    test, model = frame[rows:], result.model
    return {
        "seconds": round(seconds, 1),
        "allowed": 1.1 * budget + 3,
        "trials": result.trials,
        "loss over guessing": table.loss(test, model.outputs(model.inputs(test)), model.classes_)
        / result.baseline_score,
    }


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--budgets", nargs="+", type=int, default=[20, 60])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    arguments = parser.parse_args()
    results = Results(arguments.results)
    with scratch_store():
        for budget in arguments.budgets:
            for name in arguments.shapes:
                results.measure(partial(measure, name, budget), shape=name, budget=budget)
    print(markdown(results.frame.set_index(["shape", "budget"])))


if __name__ == "__main__":
    main()
