"""What the members that a default run tries first are worth, on many tables of middling size.

    python benchmarks/portfolio.py DATA... --cache FOLDER

Each first configuration, and some neighbours of each, is fitted once to every table, and its
predictions are kept. Each figure is a blend's held-out loss over that of the first configurations:

learnt, N   In the order that a greedy pass learns from other tables, both within N fits' time.
neighbours  With every neighbour too, which is about the most that tuning them could bring.
no FAMILY   Without that family.
"""

import pickle
from dataclasses import dataclass
from functools import partial
from itertools import islice, starmap
from pathlib import Path
from time import process_time
from zlib import crc32

import numpy as np
import pandas as pd
from datasets import load
from harness import Results, geometric_mean, markdown, parser_for
from joblib import Parallel, delayed

from flexemble import Options
from flexemble.learners.families import built_in_families
from flexemble.learners.family import Configuration, Workload
from flexemble.learners.fit import Resources
from flexemble.learners.space import mutate
from flexemble.methods.portfolio import portfolio
from flexemble.problem.metrics import find_metric
from flexemble.problem.validation import FoldCounts, validate
from flexemble.search import costs
from flexemble.search.scoring import cross_validate
from flexemble.search.trial import Grant
from flexemble.selection.weights import WeightSolver, solve_simplex, weight_penalty
from flexemble.tables import load_training_table

TABLES = [
    *("california_housing", "satellite", "telco_churn", "wine_white", "appliances", "check_times"),
    *("bike", "credit", "diamond", "electrical_grid", "employee", "parkinsons", "telescope"),
    *("traffic", "doctor_visits"),
]
FAMILIES = built_in_families()
MOST_ROWS = 15_000
NEIGHBOURS = 3
TRIAL_SECONDS = 6
BUDGETS = (10, 20, 40)  # In fits of a typical booster.
TRIAL_OVERHEAD = 0.5  # Likewise.
LEARNT = 16
MOST_GAIN = 0.02  # That one table counts for, so that none decides alone.


def candidates(rows):
    """By name, the first configurations in their order, and then each one's neighbours."""
    firsts = portfolio(FAMILIES.values(), Workload(rows))
    named = {}
    for each in firsts:
        earlier = sum(other.family == each.family for other in named.values())
        named[f"{each.family} {earlier}"] = each
    for name, each in list(named.items()):
        space = FAMILIES[each.family].space(rows)
        rng = np.random.default_rng(crc32(name.encode()))
        for number in range(NEIGHBOURS if each.family not in ("linear", "spline", "prior") else 0):
            named[f"{name}.{number}"] = Configuration(each.family, mutate(space, each.params, rng))
    return named


def problem_of(table):
    """At most MOST_ROWS, of which a third are scored."""
    frame = table.frame.sample(min(len(table.frame), MOST_ROWS), random_state=0)
    options = Options.parse(target=table.target, task=table.task, time_order=False)
    training = load_training_table(frame, options)
    return validate(training, find_metric(None, training.target), FoldCounts(3, 1), 0).problem


def fit(problem, configuration):
    """Its predictions for the scored rows, and its seconds."""
    family, params = FAMILIES[configuration.family], configuration.params
    family.start(params, problem.splits[0][0], Resources())  # Trials share the features, untimed.
    started = process_time()
    scores = cross_validate(problem, family, params, Grant(TRIAL_SECONDS))
    return scores.outputs, process_time() - started


def fit_all(table, path, most=None):
    """The first candidates' fits, by name. `path` keeps the fits for the next time."""
    problem = problem_of(table)
    fitted = pickle.loads(path.read_bytes()) if path.exists() else {}
    named = dict(islice(candidates(problem.rows).items(), most))
    for each in named.values():
        if each.key not in fitted:
            fitted[each.key] = fit(problem, each)
    path.write_bytes(pickle.dumps(fitted))
    return problem, {name: fitted[each.key] for name, each in named.items()}


@dataclass
class Predictions:
    """One table's. Weights are found on each half of its scored rows, and judged on the other."""

    names: list
    costs: pd.Series
    halves: list  # Of each: the Gram matrix, and the other half's targets and members' outputs.
    problem: object

    @classmethod
    def of(cls, problem, fitted):
        y = problem.scored.y
        outputs = np.array([outputs for outputs, _ in fitted.values()])
        solver = WeightSolver(y, outputs, problem.rows.loss)
        is_even = np.arange(len(y)) % 2 == 0
        even_weights = np.full(len(fitted), 1 / len(fitted))
        halves = [
            (solver.gram(half * 1.0, even_weights), y[~half], outputs[:, ~half])
            for half in (is_even, ~is_even)
        ]
        unit = costs.boosting_seconds(costs.Shape.of(problem.splits[0][0]))
        seconds = pd.Series({name: seconds for name, (_, seconds) in fitted.items()})
        return cls(list(fitted), seconds / unit, halves, problem)

    def log_of_loss(self, names):
        members = [self.names.index(name) for name in names]
        families = [name.split()[0] for name in names]
        total = 0
        for gram, y, outputs in self.halves:
            gram = gram[np.ix_(members, members)]
            penalty = weight_penalty(families, len(y)) * gram.diagonal().min()
            weights = solve_simplex(gram + penalty)
            total += self.problem.metric.loss(y, np.tensordot(weights, outputs[members], 1))
        return np.log(self.problem.score(total / 2))

    def within(self, order, budget):
        """The loss of the blend of as many as the budget holds."""
        count = (self.costs[order].cumsum() <= budget).sum()
        return self.log_of_loss(order[: max(count, 1)])


def learn(tables):
    """By gain for a second's work, after the first booster, which can stop at any time."""
    mean_costs = pd.concat([table.costs for table in tables], axis=1).mean(axis=1)
    order = tables[0].names[:1]
    while len(order) < LEARNT:
        now = np.array([table.log_of_loss(order) for table in tables])

        def gain_for_cost(name, now=now):
            gains = now - [table.log_of_loss([*order, name]) for table in tables]
            return np.tanh(gains / MOST_GAIN).mean() / (mean_costs[name] + TRIAL_OVERHEAD)

        order.append(max((n for n in tables[0].names if n not in order), key=gain_for_cost))
    return order


def compare(table, learnt):
    given = [name for name in table.names if "." not in name]
    logs = {
        f"learnt, {budget}": table.within(learnt, budget) - table.within(given, budget)
        for budget in BUDGETS
    }
    with_given = table.log_of_loss(given)
    logs["neighbours"] = table.log_of_loss(table.names) - with_given
    for family in sorted({name.split()[0] for name in given}):
        others = [name for name in given if name.split()[0] != family]
        logs[f"no {family}"] = table.log_of_loss(others) - with_given
    return {name: float(np.exp(value)) for name, value in logs.items()}


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--cache", type=Path, required=True)
    arguments = parser.parse_args()
    arguments.cache.mkdir(exist_ok=True)
    jobs = [delayed(fit_all)(load(arguments.data, n), arguments.cache / n) for n in TABLES]
    tables = dict(zip(TABLES, starmap(Predictions.of, Parallel(-1)(jobs)), strict=True))
    results = Results(arguments.results)
    for part in range(5):
        left_out = TABLES[part::5]
        learnt = learn([table for name, table in tables.items() if name not in left_out])
        for name in left_out:
            results.measure(partial(compare, tables[name], learnt), table=name)
    ratios = results.frame.set_index("table")
    print(markdown(ratios.agg([geometric_mean, "median", "min", "max"]).T))


if __name__ == "__main__":
    main()
