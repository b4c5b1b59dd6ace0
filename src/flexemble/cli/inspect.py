"""`flexemble inspect`: how a table is read."""

import argparse
import json
from typing import Any

from pydantic import Field

from ..errors import UserError
from ..options.table import ReadOptions, TableOptions
from ..runtime.encoding.frames import quoted
from .flags import add_flags, for_group, read_flags


class TargetOptions(TableOptions):
    metric: str | None = Field(None, description="The metric that training would be given.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="The table's file.")
    parser.add_argument("--json", action="store_true", help="Print JSON.")
    add_flags(parser, TargetOptions)


def run(arguments: argparse.Namespace) -> None:
    from ..tables.summary import inspect_table

    values = read_flags(arguments, TargetOptions)
    if values.get("target") is not None:
        report = _as_trained(
            arguments.data, TargetOptions.parse(**for_group(values, TargetOptions))
        )
    else:
        for name in TargetOptions.model_fields:
            if name not in ReadOptions.model_fields and getattr(arguments, name) is not None:
                raise UserError(f"--{name.replace('_', '-')} needs a --target.")
        report = inspect_table(arguments.data, ReadOptions.parse(**for_group(values, ReadOptions)))
    print(json.dumps(report, indent=2) if arguments.json else _as_text(report))


def _as_trained(data: str, options: TargetOptions) -> dict[str, Any]:
    from ..problem.loading import load_for_metric, metric_for
    from ..tables.summary import inspect_training_table

    asked = options.metric or (options.exposure and "poisson")
    table = load_for_metric(data, options, asked)
    metric = metric_for(table, asked).name
    return inspect_training_table(table, options) | {"metric": metric}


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
    if "target" in report:
        task = report["task"] + (f" into {quoted(report['classes'])}" if report["classes"] else "")
        lines += ["", f"Target {report['target']!r}: {task}, scored by {report['metric']}."]
    if report["notes"]:
        lines += ["", *(f"- {note}" for note in report["notes"])]
    return "\n".join(lines)
