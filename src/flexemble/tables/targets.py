"""The target column: its task, its labels or scale, and its values as numbers."""

from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError
from ..runtime.encoding import Target
from ..runtime.encoding.cells import MISSING, CellError, is_null, parse_level
from ..runtime.encoding.columns import Category, Number
from ..runtime.encoding.frames import distinct, parse_distinct, quoted
from .kinds import (
    Cells,
    find_twins,
    has_few_values,
    read_dates,
    read_levels,
    read_numbers,
    read_quantities,
    usual_spellings,
)
from .limits import MAX_CLASSES
from .spelling import cast_numbers

# Whole numbers with at most this many values are classes, unless the user says otherwise.
FEW_CLASSES = 10
_CURE = "Correct it, name it with --missing, or give --task classification."


def read_target(
    study: Cells,
    task: str | None,
    from_file: bool,
    typed: bool,
    keep: Set[str],
    preferred: str | None = None,
) -> tuple[pd.Series, str, list[str]]:
    """The target's values with every sort of missing one null, its task, and what to tell.

    A marker such as NA is a label if it is in `keep`, or among the words of a `typed` source.
    Numbers that could serve either task get the `preferred` one.
    """
    name, written = study.name, study.series
    numeric = replace(study, series=cast_numbers(written, study.decimal or "."))
    reading = None
    if task == "regression" or pd.api.types.infer_dtype(written) != "boolean":
        try:
            read = read_numbers if (task or preferred) == "classification" else read_quantities
            reading = read(numeric, task == "regression")
        except CellError:
            raise UserError(f"The target {name!r} holds lists or objects.") from None
    if reading and isinstance(reading.column, Number) and reading.column.stray:
        if task != "classification":
            errors = numeric.attempt(replace(reading.column, stray=()))[1]
            raise UserError(numeric.complain(errors, _CURE))
        reading = None
    if reading is None:
        labels = _labels(study, from_file, keep | _markers(study) if typed else keep)
        if task is None and labels.nunique() > FEW_CLASSES and read_dates(study):
            raise UserError(
                f"The target {name!r} holds dates. Turn it into a number, such as days."
            )
        return labels, "classification", []
    values = reading.values
    notes: list[str] = []
    if values.dtype.kind == "f":
        values = values.mask(np.isinf(values))
    if task is None:
        declared = isinstance(written.dtype, pd.CategoricalDtype)
        task, notes = _choose_task(name, values.dropna(), preferred)
        if declared:
            task, notes = "classification", []
        elif preferred is None:
            _refuse_codes_or_numbers(study)
    if task == "regression":
        return values.astype(float).replace([np.inf, -np.inf], np.nan), task, notes
    labels = _labels(study, from_file, keep)
    words = labels[values.isna()].dropna().unique()
    if any(str(word).lower() == "none" or word in keep for word in words):
        return labels, task, notes  # Beside 1 and 2, it is a class.
    if find_twins([*study.tally[1], *keep]):
        return labels, task, notes
    # A frame's labels keep the type they have.
    own = not from_file and written.dtype.kind not in "fm"
    return labels.where(values.notna(), None) if own else values, task, notes


def _refuse_codes_or_numbers(study: Cells) -> None:
    is_text = study.series.dtype.kind in "OU"
    if is_text and has_few_values(study) and (twins := find_twins(study.tally[1])):
        raise UserError(
            f"The target {study.name!r} has {quoted(twins)}, which could be two labels or one "
            "number. Give --task classification or --task regression."
        )


def _markers(study: Cells) -> frozenset[str]:
    """The signs of a missing cell that could be meant as labels."""
    return MISSING - {"", *study.options.missing}


def marker_notes(study: Cells, labels: pd.Series) -> list[str]:
    """Name the markers that cost rows their label."""
    lost = {cell.strip() for cell in study.series[labels.isna()] if isinstance(cell, str)}
    return [
        f"{marker!r} in {study.name!r} is read as missing. "
        f"If it is a class, train with --keep-label {marker!r}."
        for marker in sorted(lost & _markers(study))
    ]


def find_class(classes: Sequence[Any], label: Any, spell: Callable[[str], str] = str) -> int | None:
    """The position of the one class that `label` names, however its number is spelled."""

    def key(value: Any) -> str:
        return spell(parse_level(value) or str(value).strip())

    matches = [position for position, known in enumerate(classes) if key(known) == key(label)]
    if len(matches) > 1:  # As with the classes "4.1" and "4.10".
        matches = [position for position in matches if classes[position] == label]
    return matches[0] if matches else None


def _labels(study: Cells, from_file: bool, keep: Set[str]) -> pd.Series:
    zeros_matter = bool(find_twins([*study.tally[1], *keep]))
    column = Category(study.name, study.markers, zeros_matter=zeros_matter)
    levels = read_levels(study, column).values
    names = levels.cat.categories.tolist()
    codes = levels.cat.codes.to_numpy()
    if from_file and set(names) <= {"true", "false"}:
        labels: list[Any] = [name == "true" for name in names]
    else:
        seen, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        written = study.series.iloc[firsts[seen >= 0]].astype(object)
        own = {
            n: v.strip() if isinstance(v, str) else v for n, v in zip(names, written, strict=True)
        }
        usual = usual_spellings(dict(zip(names, counts[seen >= 0], strict=True)))
        labels = [own[usual[name]] for name in names]
    cells = np.array([*labels, None], object)[codes]
    blank = np.flatnonzero(codes < 0)
    texts = (cell.strip() if isinstance(cell, str) else "" for cell in study.series.iloc[blank])
    cells[blank] = [text if text and text in keep else None for text in texts]
    return pd.Series(cells, levels.index, dtype=object)


def _choose_task(
    name: str, values: pd.Series, preferred: str | None = None
) -> tuple[str, list[str]]:
    seen = values.unique()
    if preferred == "regression":
        return preferred, []
    if len(seen) <= 2 or (preferred and len(seen) <= min(MAX_CLASSES, len(values) / 2)):
        return "classification", []
    if len(seen) > 3 * FEW_CLASSES or any(value % 1 for value in seen):
        return "regression", []
    as_classes = len(seen) <= min(FEW_CLASSES, len(values) / 3)
    task, other = ("classification", "regression")[:: 1 if as_classes else -1]
    return task, [
        f"{name!r} takes {len(seen)} whole values, so it could be either task. "
        f"Chose {task}; --task {other} changes that."
    ]


def describe_target(
    values: Any, name: str, task: str | None, positive: Any = None
) -> tuple[Target, np.ndarray]:
    """The target, and float64 values or int64 class indices. No value may be missing."""
    series = pd.Series(values)
    if series.isna().any():
        raise UserError(f"The target {name!r} has missing values (NaN).")
    if task is None:
        numeric = series.infer_objects().dtype.kind in "fiu"
        task = _choose_task(name, series)[0] if numeric else "classification"
    if task == "classification":
        return _describe_classes(series, name, positive)
    if positive is not None:
        raise UserError(f"A positive label needs a binary target, but {name!r} is a number.")
    y = Number(name).floats(series)
    if y is None:
        codes, numbers = parse_distinct(series, name, Number(name).parse)
        y = np.array(numbers, float)[codes]
    if not np.isfinite(y).all():
        raise UserError(f"The target {name!r} has missing or infinite values.")
    # A power of two divides exactly, and keeps the squares of 1e-200 or 1e200 in range.
    unit = 2.0 ** (np.frexp(np.abs(y).max())[1] - 1)
    offset, scale = float(np.mean(y / unit) * unit), float(np.std(y / unit) * unit)
    scale = scale if np.ptp(y) > 0 else 1.0
    return Target(name, offset=offset, scale=scale, non_negative=bool(y.min() >= 0)), y.copy()


def _as_text(label: Any) -> str:
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)


def _describe_classes(series: pd.Series, name: str, positive: Any) -> tuple[Target, np.ndarray]:
    codes, values = distinct(series.infer_objects())
    labels = [v.item() if isinstance(v, np.generic) else v for v in values if not is_null(v)]
    if len(kinds := set(map(type, labels))) > 1 or not kinds <= {str, int, float, bool}:
        labels = list(map(float if kinds == {int, float} else _as_text, labels))
    classes = tuple(sorted(set(labels)))
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"The target {name!r} has {len(classes):,} classes ({quoted(classes, 3)}), past the "
            f"limit of {MAX_CLASSES}. Merge rare ones, or give --task regression for numbers."
        )
    index = {label: position for position, label in enumerate(classes)}
    y = np.array([index[label] for label in labels], np.int64)[codes]
    if positive is None:
        return Target(name, classes), y
    if len(classes) != 2:
        raise UserError(f"A positive label needs two classes, but {name!r} has {len(classes)}.")
    for spell in (str, str.casefold):
        if (position := find_class(classes, positive, spell)) is not None:
            return Target(name, classes, position), y
    raise UserError(f"{name!r} has no label {positive!r}. Its labels are {quoted(classes)}.")
