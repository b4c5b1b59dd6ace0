"""`flexemble predict`"""

import argparse
import os
import sys

from pydantic import Field

from ..options.table import Kind, ReadOptions
from ..runtime.questions import OPTIONS, PredictOptions
from .flags import add_flags, for_group, read_flags
from .serve import MODEL_HELP
from .stopping import unwinding_on_sigterm


class FileOptions(ReadOptions):
    """How the file is laid out. What its cells mean was saved with the model, and has no flag."""

    kinds: dict[str, Kind] = Field({}, exclude=True)
    missing: list[str] = Field([], exclude=True)
    day_first: bool | None = Field(None, exclude=True)
    year_first: bool = Field(False, exclude=True)
    latest_year: dict[str, int] = Field({}, exclude=True)
    time_zone: str | None = Field(None, exclude=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("data", metavar="DATA", help="The table to predict.")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="CSV or Parquet. Default: CSV on standard output."
    )
    parser.add_argument(
        "--interval",
        type=float,
        metavar="COVERAGE",
        help=OPTIONS["interval"].description,
    )
    parser.add_argument("--explain", type=int, metavar="N", help=OPTIONS["explain"].description)
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="Copy this column, such as an id, to the output. Repeatable.",
    )
    parser.add_argument(
        "--escape-formulas",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="In CSV, put an apostrophe before text that a spreadsheet could run. Default: on.",
    )
    add_flags(parser, FileOptions)


def run(arguments: argparse.Namespace) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from ..serving.batch import predict_file
    from ..tracking import load

    reading = FileOptions.parse(**for_group(read_flags(arguments, FileOptions), FileOptions))
    model = load(arguments.model)
    output = None if arguments.output == "-" else arguments.output
    progress = Progress(
        BarColumn(),
        TextColumn("{task.completed:,.0f} rows"),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        # Rows that scroll by are their own progress, and a bar would be drawn among them.
        disable=not sys.stderr.isatty() or (not output and sys.stdout.isatty()),
    )
    task = progress.add_task("", total=None)
    try:
        with unwinding_on_sigterm(), progress:
            predict_file(
                model,
                arguments.data,
                output,
                arguments.keep,
                PredictOptions(interval=arguments.interval, explain=arguments.explain),
                reading,
                lambda rows: progress.advance(task, rows),
                arguments.escape_formulas,
            )
    except BrokenPipeError:
        # A reader such as `head` has enough. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if output:
        print(f"Wrote {progress.tasks[0].completed:,.0f} rows to {output}.", file=sys.stderr)
