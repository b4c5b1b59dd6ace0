"""What each family adds to the ensemble: held-out loss without it, over that with all.

Every first configuration is scored and fitted once, with no clock, so the result repeats exactly.
"""

from functools import partial

import numpy as np
from datasets import TUNING, UNSEEN, load
from harness import Results, geometric_mean, markdown, parser_for

from flexemble import Options
from flexemble.learners.families import built_in_families
from flexemble.learners.family import Workload
from flexemble.methods.portfolio import portfolio
from flexemble.problem.metrics import find_metric
from flexemble.problem.objective import table_rows
from flexemble.problem.validation import FoldCounts, validate
from flexemble.search.jobs import fit_finally
from flexemble.search.scoring import cross_validate
from flexemble.search.trial import Grant, Trial
from flexemble.selection.ensemble import regularised_ensemble
from flexemble.selection.pool import Pool
from flexemble.tables import load_test_table, load_training_table

FAMILIES = built_in_families()
MOST_ROWS = 5000  # Of each table, to train on.


def measure(table, seed):
    train, test = table.split(seed)
    train = train.sample(min(len(train), MOST_ROWS), random_state=seed)
    training = load_training_table(train, Options.parse(target=table.target, task=table.task))
    metric = find_metric(None, training.target)
    problem = validate(training, metric, FoldCounts(5, 5 if len(train) < 3000 else 3), seed).problem
    test = table_rows(load_test_table(test, training), metric)
    trials = [
        Trial(number, "", each, cross_validate(problem, FAMILIES[each.family], each.params))
        for number, each in enumerate(portfolio(FAMILIES.values(), Workload(problem.rows)))
    ]
    on_test = {}

    def outputs(trial):
        if trial.number not in on_test:
            rounds = problem.final_rounds(trial.scores.rounds)
            final = fit_finally(
                problem, FAMILIES[trial.family], trial.final_params, rounds, Grant()
            )
            on_test[trial.number] = final.member.predict(test.features)
        return on_test[trial.number]

    def loss_without(family):
        kept = [trial for trial in trials if trial.family != family]
        blend = Pool(problem, kept).choose(regularised_ensemble)
        unused = np.zeros_like(test.perfect_outputs)
        members = [outputs(t) if w else unused for t, w in zip(kept, blend.weights, strict=True)]
        return problem.score(metric.loss(test.y, blend.apply(members)))

    with_all = loss_without(None)
    return {name: loss_without(name) / with_all for name in sorted({t.family for t in trials})}


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--tables", nargs="+", default=TUNING + UNSEEN)
    arguments = parser.parse_args()
    results = Results(arguments.results)
    for seed in arguments.seeds:
        for name in arguments.tables:
            results.measure(
                partial(measure, load(arguments.data, name), seed), table=name, seed=seed
            )
    ratios = results.frame.drop(columns="seed").groupby("table").agg(geometric_mean)
    summary = ratios.agg([geometric_mean, "median", "max", "idxmax"]).T
    print(markdown(summary.rename_axis("without")))


if __name__ == "__main__":
    main()
