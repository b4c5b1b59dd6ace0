"""`flexemble train`."""

import argparse
import json
import time

from ..options import Options
from .flags import add_flags, read_flags
from .stopping import unwinding_on_sigterm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA --target COLUMN [options]"
    parser.add_argument("data", metavar="DATA", help="The table's file.")
    add_flags(parser, Options)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")


def run(arguments: argparse.Namespace) -> None:
    began = time.monotonic()
    from ..training import run_training

    with unwinding_on_sigterm():
        keywords = read_flags(arguments, Options)
        spent = time.monotonic() - began
        result = run_training(arguments.data, keywords, adopt_run=True, spent=spent)
    print(json.dumps(result.to_dict(), indent=2) if arguments.json else result)
