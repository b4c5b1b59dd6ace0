"""From a source and the options to a table that is ready to fit or to score."""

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
from .kinds import find_twins
from .limits import MIN_ROWS
from .reading import Sheet, read_sheet
from .request import Request
from .sources import is_path
from .table import TrainingTable
from .targets import describe_target, find_class, marker_notes, read_target
from .time_order import set_time_order, time_reading
from .times import times_of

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
    exposure = options.exposure and sheet.find(options.exposure)
    values, weights = _keep_usable_rows(sheet, name, values, task, weight, time, exposure)
    if len(values) < MIN_ROWS:
        raise UserError(f"Only {len(values)} rows can be used; training needs at least {MIN_ROWS}.")
    target, y = describe_target(values, name, task, options.positive)
    if np.ptp(y) == 0:
        raise UserError(f"The target {name!r} is {quoted(values[:1].tolist())} in every row.")

    unused = {name, group, weight, *_dropped(sheet, options)}
    readings = sheet.interpret(n for n in dict.fromkeys(sheet.frame.columns) if n not in unused)
    if exposure and exposure not in readings:
        raise UserError(
            f"{exposure!r} cannot be the exposure, as it is dropped or has another role."
        )
    inference = infer(sheet, readings, exposure=exposure)
    if exposure:
        target = validation.with_exposure(target, inference.schema, exposure)
    if not inference.schema.columns:
        raise UserError(" ".join(["No column is left to predict from.", *inference.notes]))
    features, terms = inference.schema.split(Encoder(inference.schema).encode(inference.typed))
    table = TrainingTable(
        schema=inference.schema,
        target=target,
        features=features,
        terms=terms,
        y=y,
        weights=weights,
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
    dropped = [n for n in sorted(_dropped(sheet, options)) if sheet.frame[n].ndim == 1]
    set_time_order(table, sheet, readings, time, dropped)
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
    locate([target.name, *names], sheet.frame.columns, "The test table", of_model=True)
    present = set(map(loose_name, sheet.frame.columns))
    group, weight, exposure = (
        sheet.find(n) if n and loose_name(n) in present else None
        for n in (options.group, options.weight, options.exposure)
    )
    name, words = sheet.find(target.name), {c for c in target.classes if isinstance(c, str)}
    values = read_target(sheet.study(name), target.task, is_path(source), False, words)[0]
    values, weights = _keep_usable_rows(sheet, name, values, target.task, weight, None, exposure)
    if values.empty:
        raise UserError(f"The test table has no row with a value of {target.name!r}.")
    y = _class_indices(target, values) if target.classes else values.to_numpy(float)
    used = spell_out(
        sheet.frame[[sheet.find(n) for n in names]].set_axis(names, axis=1), schema, sheet.decimal
    )
    frame = sheet.frame.copy(deep=False)
    for feature in names:
        frame[sheet.find(feature)] = used[feature]
    features, terms = schema.split(Encoder(schema).encode(used))
    test = TrainingTable(
        schema=schema,
        target=target,
        features=features,
        terms=terms,
        y=y,
        weights=weights,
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
    group = options.group and sheet.find(options.group)
    weight = options.weight and sheet.find(options.weight)
    time = options.time
    if time and (sheet.index_dates is None or time != sheet.index_dates.name):
        time = sheet.find(time)
    for role, column in {"group": group, "time": time, "weight": weight}.items():
        if column == name:
            raise UserError(f"{name!r} cannot be both the target and the {role} column.")
    if name in _dropped(sheet, options):
        raise UserError(f"{name!r} is the target, so it cannot be dropped.")
    return name, group, time, weight


def _dropped(sheet: Sheet, options: TableOptions) -> set[str]:
    # An exact name may be that of several columns, and drops them all.
    return {n if n in sheet.frame.columns else sheet.find(n) for n in options.drop}


def _keep_usable_rows(
    sheet: Sheet,
    name: str,
    values: pd.Series,
    task: str,
    weight: str | None,
    time: str | None,
    exposure: str | None,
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
        times = times_of(time, time_reading(sheet, time)).values
        values = values[keep(~np.isnan(times), f"no time in {time!r}")]
    if exposure and task == "regression":
        exposures = validation.read_weights(sheet.study(exposure), "an exposure")
        validation.refuse_unexposed(exposure, exposures, values)
        values = values[keep(exposures > 0, "an exposure of 0")]
    if not weight:
        return values, None
    weights = validation.read_weights(sheet.study(weight))
    rows = keep(weights > 0, "a weight of 0")
    return values[rows], weights[rows]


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
