"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..errors import UserError

COMMANDS = {
    "train": "Tune models on a table, log them and register the best.",
    "inspect": "Show how a table is read.",
    "predict": "Predict every row of a table.",
    "evaluate": "Score a model on a later table, and see which columns have moved.",
    "export": "Write a model as one ONNX or XGBoost file.",
    "register": "Register a leaderboard candidate of an earlier run.",
    "models": "List models, or one model's versions, aliases and scores.",
    "promote": "Make a version the champion, or roll back to it.",
    "scrub": "Rewrite the runs of release 0.1.0 so that they reveal no training target.",
    "ui": "Open the MLflow UI on this store.",
    "serve": "Serve a model over HTTP.",
    "build": "Pack a model into a bento.",
    "study": "Run one of the two publications' experiments on a table.",
}
_PRIVATE_BY_DEFAULT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "BENTOML_DO_NOT_TRACK": "true",
    "ORT_DISABLE_TELEMETRY": "1",
}


def parse(words: list[str]) -> argparse.Namespace:
    """Only the command that is named gets imported."""
    parser = argparse.ArgumentParser("flexemble", description="From a table to a served model.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:
            module = import_module(f".{name}", __name__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(words)


def collect_garbage_rarely() -> None:
    """For a process that is ours alone. Collecting MLflow's objects would take it a second."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        collect_garbage_rarely()
    arguments = parse(sys.argv[1:] if argv is None else list(argv))
    for variable, value in _PRIVATE_BY_DEFAULT.items():
        os.environ.setdefault(variable, value)
    try:
        return arguments.run(arguments) or 0
    except UserError as error:
        print(f"flexemble: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
