"""`flexemble study`."""

import argparse

from ..errors import UserError
from ..options import SearchOptions
from ..options.study import StudyOptions
from .flags import add_flags, read_flags

# The thesis's five, in its order, and then the paper's.
STUDIES = {
    "flexibility": "Five flexible trees (F5) against five and six traditional ones (T5, T6)",
    "approaches": "Tuning all trees at once, or one at a time",
    "difficulty": "The scores of random configurations",
    "schedules": "Learning rates of the best and worst schedules",
    "rounding": "Searching with and without rounded learning rates",
    "ensembles": "Single learners against their ensembles",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="NAME", help=f"{', '.join(STUDIES)}; or 1 to 5.")
    parser.add_argument("data", metavar="DATA", help="The table.")
    add_flags(parser, StudyOptions)


def run(arguments: argparse.Namespace) -> None:
    name = dict(zip("12345", STUDIES, strict=False)).get(arguments.study, arguments.study)
    if name not in STUDIES:
        raise UserError(f"There is no study {name!r}. Choose from {', '.join(STUDIES)}.")
    options = StudyOptions.parse(**read_flags(arguments, StudyOptions))
    if options.exposure:
        raise UserError("The studies, as published, have no exposure.")
    if options.time:
        raise UserError("The studies shuffle rows, as published, so they cannot follow time.")

    from contextlib import closing

    from ..methods.studies import paper, thesis
    from ..methods.studies.protocol import Protocol
    from ..problem.loading import load_for_metric
    from ..search.machine import start_workers
    from ..tracking import log_study
    from ..tracking.runs import table_name

    table = load_for_metric(arguments.data, options, options.metric)
    if name == "ensembles":
        study, metric = paper.ensembles, "logloss" if table.target.classes else "mse"
    else:
        study, metric = getattr(thesis, name), "error" if table.target.classes else "mae"
    with closing(start_workers(SearchOptions.parse(jobs=options.jobs))) as workers:
        protocol = Protocol(table, workers, options.metric or metric, options.seed)
        result = study(protocol, options.trials) if options.trials else study(protocol)
    source = table_name(table)
    result = result.for_reading(f"{STUDIES[name]}\n{source}, by {protocol.metric.name}")
    for title, frame in result.tables.items():
        print(f"{title} ({protocol.metric.name})\n{frame.to_string(index=False)}\n")
    params = {**options.model_dump(exclude_defaults=True), "data": table.fingerprint}
    params.update(metric=protocol.metric.name, seed=options.seed, table=source)
    print(log_study(name, params, result.tables, result.figures, options.experiment, table))
