"""What was read, in words and as data."""

from collections import Counter
from typing import Any

import numpy as np

from ..options.table import ReadOptions, TableOptions
from ..runtime.encoding import Schema
from ..runtime.encoding.frames import quoted
from .inference import infer, sentinel_notes
from .kinds import Reading
from .reading import Sheet, read_sheet
from .request import Request
from .spelling import only_mark, table_evidence
from .table import TrainingTable
from .times import date_columns, followed_column


def summarise(table: TrainingTable) -> str:
    """A few lines of plain text: rows, column kinds, the task, and every note."""
    kinds = Counter(column.kind for column in table.schema.columns)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    target = table.target
    task = target.task
    if target.classes:
        task += f" into {quoted(target.classes, 6)}"
    if len(target.classes) == 2:
        task += f" (positive: {target.classes[target.positive]!r})"
    lines = [
        f"Read {len(table.y):,} rows and {len(table.schema.columns):,} feature columns ({counts}).",
        f"Target {target.name!r}: {task}.",
    ]
    return "\n".join([*lines, *(f"- {note}" for note in table.notes)])


def inspect_table(source: Any, options: ReadOptions) -> dict[str, Any]:
    """The row count, notes, and each column's name, kind, missing count and use, fit for JSON."""
    sheet = read_sheet(source, Request(options))
    readings = sheet.interpret(sheet.frame.columns, strict=False)
    inference = infer(sheet, readings)
    brief = {"ids": "id", "lists or objects": "nested"}
    unused = {name: brief.get(reason, reason) for name, reason in inference.left_out.items()}
    columns = _describe_columns(sheet, readings, inference.schema, unused)
    notes = [*sheet.notes, *inference.notes, *sentinel_notes(inference.typed.items())]
    if followed := followed_column(date_columns(readings)):
        notes.append(
            f"Rows are in the order of {followed.name!r}, so training validates on later rows."
        )
    return {"rows": len(sheet.frame), "columns": list(columns.values()), "notes": notes}


def inspect_training_table(table: TrainingTable, options: TableOptions) -> dict[str, Any]:
    """As `inspect_table`, for the rows and columns that training kept, and with the target."""
    target, frame = table.target, table.frame.loc[:, ~table.frame.columns.duplicated()]
    sheet = Sheet(frame, options, options.decimal or only_mark(table_evidence(frame)), [])
    roles = {"target": target.name, "group": options.group, "weight": options.weight}
    unused = {sheet.find(name): role for role, name in roles.items() if name}
    readings = sheet.interpret(frame.columns, strict=False)
    columns = _describe_columns(sheet, readings, table.schema, unused)
    columns[target.name] |= {"missing": 0, "distinct": len(np.unique(table.y))}
    return {
        "rows": len(table.y),
        "columns": list(columns.values()),
        "notes": table.notes,
        "target": target.name,
        "task": target.task,
        "classes": list(target.classes),
    }


def _describe_columns(
    sheet: Sheet, readings: dict[str, Reading | None], schema: Schema, unused: dict[str, str]
) -> dict[str, dict[str, Any]]:
    fitted = {column.name: column.kind for column in schema.columns}
    return {
        name: {
            "name": name,
            "kind": fitted.get(name) or unused.get(name, "unused"),
            "missing": int((reading.values if reading else sheet.frame[name]).isna().sum()),
            "distinct": int(reading.values.nunique()) if reading else None,
            "used": name in fitted,
        }
        for name, reading in readings.items()
    }
