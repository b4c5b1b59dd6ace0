"""`flexemble register`."""

import argparse

from ..options import DecisionOptions
from .flags import add_flags, for_group, read_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run_id", metavar="RUN_ID", help="A candidate's run, or a training run for its winner."
    )
    parser.add_argument("--name", help="The model's name. Default: the training run's.")
    parser.add_argument(
        "--no-promote", action="store_true", help="Do not make even a first version the champion."
    )
    add_flags(parser, DecisionOptions)


def run(arguments: argparse.Namespace) -> None:
    from ..reporting.result import decision_lines, lookalike_notes, registration_text
    from ..tracking.publishing import register_run

    given = for_group(read_flags(arguments, DecisionOptions), DecisionOptions)
    rule = DecisionOptions.parse(**given).decision_rule
    made = register_run(arguments.run_id.strip(), arguments.name, not arguments.no_promote, rule)
    outcome = registration_text(made.name, made.version, made.promoted, made.reason)
    print(
        *lookalike_notes(made.name, made.lookalikes), *decision_lines(made.model), outcome, sep="\n"
    )
