"""`flexemble evaluate`"""

import argparse
import json

from .flags import add_flags, for_group, read_flags
from .predict import FileOptions
from .serve import MODEL_HELP

FOUND = 3  # The exit status for what --fail-on names. A mistake in the command gives 2.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("data", metavar="DATA", help="A later table, with the target or without.")
    parser.add_argument("--by", metavar="COLUMN", help="Also score each of this column's values.")
    parser.add_argument(
        "--fail-on",
        nargs="+",
        choices=["drift", "worse"],
        default=[],
        help=f"Exit with {FOUND} if a column or the predictions have moved, or the score is worse.",
    )
    parser.add_argument("--no-log", action="store_true", help="Log no run to MLflow.")
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
    add_flags(parser, FileOptions)


def run(arguments: argparse.Namespace) -> int:
    from ..errors import UserError
    from ..monitoring import evaluate

    reading = for_group(read_flags(arguments, FileOptions), FileOptions)
    found = evaluate(arguments.model, arguments.data, arguments.by, not arguments.no_log, **reading)
    print(json.dumps(found.to_dict(), indent=2) if arguments.json else found)
    failures = {"drift": bool(found.drifted or found.prediction_drift), "worse": found.is_worse}
    if any(failures[name] for name in arguments.fail_on):
        return FOUND
    # A scheduler must not take a check that could not be made for one that passed.
    if "worse" in arguments.fail_on and not (
        len(found.scores) and found.scores.training_score.count()
    ):
        raise UserError(
            "--fail-on worse needs the target's column, and a training score to compare."
        )
    if "drift" in arguments.fail_on and not found.sees_drift:
        raise UserError("--fail-on drift needs a model of release 0.2.0 or later. Refit this one.")
    return 0
