"""`flexemble train`."""

import argparse
import json
import signal
import sys
import time

from ..options import Options
from .flags import add_flags, read_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="The table's file.")
    add_flags(parser, Options)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")


def run(arguments: argparse.Namespace) -> None:
    began = time.monotonic()
    from ..training import run_training

    # Schedulers stop a job with SIGTERM. Unwinding marks the run as killed and stops the workers.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        keywords = read_flags(arguments, Options)
        spent = time.monotonic() - began
        result = run_training(arguments.data, keywords, adopt_run=True, spent=spent)
    finally:
        signal.signal(signal.SIGTERM, before)
    print(json.dumps(result.to_dict(), indent=2) if arguments.json else result)
