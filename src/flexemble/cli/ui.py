"""`flexemble ui`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="Default: 5000, as in the links a run prints.")


def run(arguments: argparse.Namespace) -> None:
    from ..tracking.ui import open_ui

    open_ui(arguments.port)
