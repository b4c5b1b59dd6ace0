"""What each of three modelling steps is worth to a blend of the default run's first members.

    python benchmarks/ablations.py DATA... --cache FOLDER

The tables, fits and cache are those of portfolio.py. Each figure is the blend's held-out loss with
the step over that without it. A table has none where the step finds nothing to do.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import portfolio
from datasets import load
from harness import Results, markdown, parser_for
from joblib import Parallel, delayed

from flexemble.learners.effects import extractor
from flexemble.learners.features import views
from flexemble.learners.networks import perceptron

TABLES = [*portfolio.TABLES, "salaries", "birds", "king_county", "melbourne"]
MEMBERS = 14  # About as many as 30 s hold.


@dataclass(frozen=True)
class Step:
    """`stand_in` takes the place of `owner.name`, and `params` change the members that it suits."""

    owner: object
    name: str
    stand_in: object
    suits: Callable
    params: dict = field(default_factory=dict)


STEPS = {
    "surfaces": Step(extractor, "find_surface", lambda *_: None, lambda c: "effects" in c.params),
    "summaries": Step(
        views, "find_summaries", lambda *_: [], lambda c: c.params.get("pairs") == views.SUMMARIES
    ),
    "smooth networks": Step(
        perceptron,
        "SCALE_PACE",
        0,
        lambda c: c.family == "network",
        {"activation": "relu", "pieces": 0},
    ),
}


def finds_something(step, table, configuration):
    usual = getattr(step.owner, step.name)
    if not callable(usual):
        return True
    found = []

    def watched(*arguments):
        found.append(usual(*arguments))
        return found[-1]

    rows = portfolio.problem_of(table).splits[0][0]
    with patch.object(step.owner, step.name, watched):
        family = portfolio.FAMILIES[configuration.family]
        family.start(configuration.params, rows, portfolio.Resources())
    return any(found)


def ablate(table, path):
    problem, fitted = portfolio.fit_all(table, path, MEMBERS)
    members = dict(islice(portfolio.candidates(problem.rows).items(), MEMBERS))

    def log_of_loss(fits):
        return portfolio.Predictions.of(problem, fits).log_of_loss(list(members))

    ratios = {}
    for name, step in STEPS.items():
        changed = {key: each for key, each in members.items() if step.suits(each)}
        if not changed or not finds_something(step, table, next(iter(changed.values()))):
            continue
        afresh = portfolio.problem_of(table)  # The first one has the step's features cached.
        with patch.object(step.owner, step.name, step.stand_in):
            without = {
                key: portfolio.fit(afresh, replace(each, params=each.params | step.params))
                for key, each in changed.items()
            }
        ratios[name] = float(np.exp(log_of_loss(fitted) - log_of_loss(fitted | without)))
    return ratios


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    arguments = parser.parse_args()
    arguments.cache.mkdir(exist_ok=True)
    results = Results(arguments.results)
    names = [name for name in arguments.tables if name not in [r["table"] for r in results.rows]]
    jobs = [delayed(ablate)(load(arguments.data, name), arguments.cache / name) for name in names]
    for name, ratios in zip(names, Parallel(-1, return_as="generator")(jobs), strict=True):
        results.measure(ratios.copy, table=name)
    print(markdown(results.frame.set_index("table")))


if __name__ == "__main__":
    main()
