"""`flexemble register`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run_id", metavar="RUN_ID", help="A candidate's run, or a training run for its winner."
    )
    parser.add_argument("--name", help="The model's name. Default: the training run's.")
    parser.add_argument(
        "--no-promote", action="store_true", help="Do not make even a first version the champion."
    )


def run(arguments: argparse.Namespace) -> None:
    from ..reporting.result import lookalike_notes, registration_text
    from ..tracking.publishing import register_run

    made = register_run(arguments.run_id.strip(), arguments.name, not arguments.no_promote)
    outcome = registration_text(made.name, made.version, made.promoted, made.reason)
    print(*lookalike_notes(made.name, made.lookalikes), outcome, sep="\n")
