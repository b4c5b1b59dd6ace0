"""`flexemble inspect`: how a table is read."""

import argparse
import json
from typing import Any

from ..options.table import ReadOptions
from .flags import add_flags, read_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="The table's file.")
    parser.add_argument("--json", action="store_true", help="Print JSON.")
    add_flags(parser, ReadOptions)


def run(arguments: argparse.Namespace) -> None:
    from ..tables.summary import inspect_table

    report = inspect_table(arguments.data, ReadOptions.parse(**read_flags(arguments, ReadOptions)))
    print(json.dumps(report, indent=2) if arguments.json else _as_text(report))


def _as_text(report: dict[str, Any]) -> str:
    columns = report["columns"]
    names = [c["name"] if c["name"].isprintable() else repr(c["name"]) for c in columns]
    width = min(60, max(map(len, ["column", *names])))
    lines = [
        f"{report['rows']:,} rows, {len(columns):,} columns",
        "",
        f"{'column':{width}}  {'kind':8}  {'missing':>9}  {'distinct':>9}",
    ]
    for name, column in zip(names, columns, strict=True):
        counts = f"{column['missing']:9,}  {column['distinct'] or 0:9,}"
        lines.append(f"{name:{width}}  {column['kind']:8}  {counts}")
    if report["notes"]:
        lines += ["", *(f"- {note}" for note in report["notes"])]
    return "\n".join(lines)
