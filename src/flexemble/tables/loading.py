"""From a source and the options to a table that is ready to fit or to score."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError
from ..options import TableOptions
from ..runtime.encoding import Encoder, Target
from ..runtime.encoding.columns import Category, Number
from ..runtime.encoding.frames import distinct, locate, loose_name, quoted
from . import hashing, validation
from .batches import spell_out
from .inference import infer, sentinel_notes
from .kinds import Cells, Reading, find_twins, read_dates
from .limits import MIN_ROWS
from .reading import Sheet, read_sheet
from .request import Request
from .sources import is_path
from .table import TrainingTable
from .targets import describe_target, find_class, marker_notes, read_target

_TASK_OF_KIND = {"number": "regression", "category": "classification", "boolean": "classification"}


def load_training_table(
    source: Any, options: TableOptions, preferred_task: str | None = None
) -> TrainingTable:
    """Read, infer the schema, and encode. Raises UserError for a table that cannot be fitted.

    `preferred_task` is for a numeric target that could serve either, where the options name none.
    """
    request = Request(options, (options.target,))
    sheet = read_sheet(source, request, verbatim=[options.target, *filter(None, [options.group])])
    if sheet.frame.empty:
        raise UserError("The table has no rows.")
    name, group, time, weight = _roles(sheet, options)
    task = options.task or _TASK_OF_KIND.get(sheet.kinds.get(name, ""))
    values, task, notes = read_target(
        sheet.study(name), task, is_path(source), sheet.typed, {*options.keep_label}, preferred_task
    )
    sheet.notes += notes
    values, weights = _keep_usable_rows(sheet, name, values, task, weight, time)
    if len(values) < MIN_ROWS:
        raise UserError(f"Only {len(values)} rows can be used; training needs at least {MIN_ROWS}.")
    target, y = describe_target(values, name, task, options.positive)
    if np.ptp(y) == 0:
        raise UserError(f"The target {name!r} is {quoted(values[:1].tolist())} in every row.")

    unused = {name, group, weight, *_dropped(sheet, options)}
    readings = sheet.interpret(n for n in dict.fromkeys(sheet.frame.columns) if n not in unused)
    inference = infer(sheet, readings)
    if not inference.schema.columns:
        raise UserError(" ".join(["No column is left to predict from.", *inference.notes]))
    features = Encoder(inference.schema).encode(inference.typed)
    table = TrainingTable(
        *(inference.schema, target, features, y, weights),
        row_hashes=hashing.hash_rows(inference.schema, inference.typed, _hash_target(target, y)),
        frame=sheet.frame,
        source=str(source) if is_path(source) else None,
        notes=[*sheet.notes, *_class_notes(target, y), *inference.notes],
        options=options,
    )
    if group:
        table.groups, table.group_hashes = validation.read_groups(sheet.study(group))
        if (count := table.groups.max() + 1) < 2:
            raise UserError(f"The group column {group!r} has one value; folds need at least two.")
        table.notes.append(f"Each of the {count:,} groups in {group!r} stays in one fold.")
    _set_times(table, sheet, readings | _dated_index(source, sheet), time, options)
    table.notes += sentinel_notes([(name, values), *inference.typed.items()])
    table.notes += validation.leak_notes(table.schema, target, features, y)
    table.fingerprint = hashing.fingerprint(table)
    return table


def load_test_table(source: Any, table: TrainingTable) -> TrainingTable:
    """Read held-out rows by the training table's schema and target."""
    schema, target = table.schema, table.target
    options = table.options or TableOptions.parse(target=target.name)
    names = [column.name for column in schema.columns]
    options = options.model_copy(update={"kinds": {}})
    request = Request(options, (target.name, *names))
    sheet = read_sheet(
        source, request, verbatim=[target.name, *filter(None, [options.group]), *names]
    )
    locate([target.name, *names], sheet.frame.columns, "The test table")
    present = set(map(loose_name, sheet.frame.columns))
    group, weight = (
        sheet.find(n) if n and loose_name(n) in present else None
        for n in (options.group, options.weight)
    )
    name, words = sheet.find(target.name), {c for c in target.classes if isinstance(c, str)}
    values = read_target(sheet.study(name), target.task, is_path(source), False, words)[0]
    values, weights = _keep_usable_rows(sheet, name, values, target.task, weight, None)
    if values.empty:
        raise UserError(f"The test table has no row with a value of {target.name!r}.")
    y = _class_indices(target, values) if target.classes else values.to_numpy(float)
    used = spell_out(
        sheet.frame[[sheet.find(n) for n in names]].set_axis(names, axis=1), schema, sheet.decimal
    )
    frame = sheet.frame.copy(deep=False)
    for feature in names:
        frame[sheet.find(feature)] = used[feature]
    test = TrainingTable(
        *(schema, target, Encoder(schema).encode(used), y, weights),
        row_hashes=hashing.hash_rows(schema, used, _hash_target(target, y)),
        frame=frame,
        source=str(source) if is_path(source) else None,
        notes=sheet.notes,
        options=options,
    )
    if group:
        test.groups, test.group_hashes = validation.read_groups(sheet.study(group))
    test.fingerprint = hashing.fingerprint(test)
    return test


def _roles(sheet: Sheet, options: TableOptions) -> tuple[str, str | None, str | None, str | None]:
    name = sheet.find(options.target)
    roles = {"group": options.group, "time": options.time, "weight": options.weight}
    group, time, weight = (None if n is None else sheet.find(n) for n in roles.values())
    for role, column in zip(roles, (group, time, weight), strict=True):
        if column == name:
            raise UserError(f"{name!r} cannot be both the target and the {role} column.")
    if name in _dropped(sheet, options):
        raise UserError(f"{name!r} is the target, so it cannot be dropped.")
    return name, group, time, weight


def _dropped(sheet: Sheet, options: TableOptions) -> set[str]:
    # An exact name may be that of several columns, and drops them all.
    return {n if n in sheet.frame.columns else sheet.find(n) for n in options.drop}


def _keep_usable_rows(
    sheet: Sheet, name: str, values: pd.Series, task: str, weight: str | None, time: str | None
) -> tuple[pd.Series, np.ndarray | None]:
    """Narrow the sheet to rows with a target, a time and some weight; give targets and weights."""

    def keep(rows: np.ndarray, lack: str) -> np.ndarray:
        if not rows.all():
            sheet.frame = sheet.frame[rows]
            sheet.notes.append(f"Left out {(~rows).sum():,} row(s) with {lack}.")
        return rows

    if not values.count() and len(values):
        raise UserError(f"The target {name!r} is missing in every row.")
    if task == "classification":
        sheet.notes += marker_notes(sheet.study(name), values)
    values = values[keep(values.notna().to_numpy(), f"no value of {name!r}")]
    if time:
        times = validation.times_of(time, sheet.interpret([time])[time])
        values = values[keep(~np.isnan(times), f"no time in {time!r}")]
    if not weight:
        return values, None
    weights = validation.read_weights(sheet.study(weight))
    rows = keep(weights > 0, "a weight of 0")
    return values[rows], weights[rows]


def _dated_index(source: Any, sheet: Sheet) -> dict[str, Reading | None]:
    """A frame's dated index is no feature, but it shows the order of the rows."""
    if not isinstance(getattr(source, "index", None), pd.DatetimeIndex):
        return {}
    dates = pd.Series(source.index[sheet.frame.index])
    return {"(index)": read_dates(Cells("(index)", dates, sheet.options))}


def _set_times(
    table: TrainingTable,
    sheet: Sheet,
    readings: dict[str, Reading | None],
    time: str | None,
    options: TableOptions,
) -> None:
    if time:
        readings = readings if time in readings else sheet.interpret([time])
        table.times = validation.times_of(time, readings[time])
        if np.ptp(table.times) == 0:
            raise UserError(f"The time column {time!r} has one value, so no rows are later.")
        table.notes.append(f"Validating on later rows of {time!r}.")
    elif options.time_order and (found := validation.ordering_times(readings)):
        if table.groups is not None:
            table.notes.append(f"Rows follow {found[0]!r}; --time would validate on later ones.")
        else:
            time, table.times = found
            table.notes.append(
                f"Rows are in the order of {time!r}, so validating on later rows; "
                "--no-time-order shuffles them instead."
            )
    elif options.time_order and options.drop:
        dropped = [n for n in sorted(_dropped(sheet, options)) if sheet.frame[n].ndim == 1]
        if found := validation.ordering_times(replace(sheet, notes=[]).interpret(dropped, False)):
            table.notes.append(f"Rows follow {found[0]!r}; --time would validate on later ones.")
    if options.time_gap is not None:
        if not time or not (reading := readings[time]):
            raise UserError("A time gap needs validation in time order. Give --time COLUMN.")
        table.time_gap = validation.parse_gap(options.time_gap, reading.column.kind == "date")
        if table.time_gap >= np.ptp(np.asarray(table.times)):
            raise UserError(f"The time gap {options.time_gap} is longer than {time!r} lasts.")


def _class_notes(target: Target, y: np.ndarray) -> list[str]:
    if not target.classes:
        return []
    lone = [c for c, count in zip(target.classes, np.bincount(y), strict=True) if count == 1]
    return [f"Only one row has the class {quoted(lone)}."] if lone else []


def _class_indices(target: Target, values: pd.Series) -> np.ndarray:
    codes, labels = distinct(values.infer_objects())
    labels = labels[: codes.max() + 1]  # No value is missing, so drop the entry for that.
    positions = {label: find_class(target.classes, label) for label in dict.fromkeys(labels)}
    if unknown := [label for label, position in positions.items() if position is None]:
        raise UserError(
            f"The test table's {target.name!r} has labels that training did not: "
            f"{quoted(unknown)}. Move some such rows to the training table, or remove them."
        )
    return np.array([positions[label] for label in labels], np.int64)[codes]


def _hash_target(target: Target, y: np.ndarray) -> np.ndarray:
    """Numeric labels hash as numbers, so that a row is known again under either task."""
    labels = pd.Series(target.classes)
    if not target.classes:
        return hashing.hash_cells(Number(target.name), pd.Series(y))
    if labels.dtype.kind in "fiu":
        return hashing.hash_cells(Number(target.name), labels)[y]
    column = Category(target.name, zeros_matter=bool(find_twins(target.classes)))
    return hashing.hash_cells(column, labels)[y]
