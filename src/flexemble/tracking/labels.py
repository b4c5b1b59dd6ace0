"""Column labels as the user's own frame has them, where the model knows them by tidier names.

A model calls the columns `0` and `"area "` by the names `"0"` and `"area"`, and finds them under
either. MLflow passes a pyfunc only the labels in its signature, so that must list both.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..runtime.encoding import Schema
from ..runtime.encoding.frames import tidy_name
from .workfolder import read_document, write_document

Labels = dict[str, str | float]  # By the column's name in the model.
_FILE = "column_labels.json"


def given_labels(data: Any, schema: Schema) -> Labels:
    """The labels in a training table that differ from the model's names for them."""
    names = {column.name for column in schema.columns}
    labels: Labels = {}
    for label in _labels_of(data):
        name = tidy_name(label)
        # A signature is JSON, so it can hold no other kind of label.
        if name in names and label != name and isinstance(label, str | int | float):
            labels[name] = label
    return labels


def save_labels(candidates: Path, labels: Labels) -> None:
    """Beside a run's candidates, any of which may be registered later."""
    if labels:
        write_document(candidates / _FILE, {"labels": labels})


def load_labels(candidates: Path) -> Labels:
    path = candidates / _FILE
    return read_document(path)["labels"] if path.is_file() else {}


def _labels_of(data: Any) -> list[Any]:
    if isinstance(data, str | os.PathLike):
        if Path(data).suffix.lower() == ".csv":
            with suppress(ValueError, OSError):  # Then pandas can make no frame of it either.
                return list(pd.read_csv(data, nrows=0).columns)
        return []
    if isinstance(data, list):
        return list(data[0])
    return list(data.schema.names if isinstance(data, pa.Table | pa.RecordBatch) else data.columns)
