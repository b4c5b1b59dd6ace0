"""What was read, in words and as data."""

from collections import Counter
from typing import Any

from ..encoding.frames import quoted
from ..options.table import ReadOptions
from .inference import infer, sentinel_notes
from .reading import read_sheet
from .request import Request
from .table import TrainingTable
from .validation import ordering_times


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
    fitted = {column.name: column.kind for column in inference.schema.columns}
    unused = {"ids": "id", "lists or objects": "nested"}
    columns = []
    for name, reading in readings.items():
        reason = inference.left_out.get(name, "")
        columns.append(
            {
                "name": name,
                "kind": fitted.get(name) or unused.get(reason, reason),
                "missing": int((reading.values if reading else sheet.frame[name]).isna().sum()),
                "distinct": int(reading.values.nunique()) if reading else None,
                "used": name in fitted,
            }
        )
    notes = [*sheet.notes, *inference.notes, *sentinel_notes(inference.typed.items())]
    if found := ordering_times(readings):
        notes.append(f"Rows are in the order of {found[0]!r}, so training validates on later rows.")
    return {"rows": len(sheet.frame), "columns": columns, "notes": notes}
