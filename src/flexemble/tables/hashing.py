"""Hashes of rows that depend on what the cells mean, not on spelling, order or anything fitted."""

import hashlib
import json

import numpy as np
import pandas as pd
from pandas.util import hash_array

from ..runtime.encoding import Column, Schema
from ..runtime.encoding.columns import Category, Date, Number
from ..runtime.encoding.frames import loose_name, parse_distinct
from .table import TrainingTable

_TARGET_FIELDS = ("name", "classes", "positive", "offset", "scale", "non_negative")


def hash_cells(column: Column, series: pd.Series) -> np.ndarray:
    """Zero for a missing cell, so that a column of them changes no row's hash."""
    if isinstance(column, Date):
        return _hash_numbers(column.seconds(series))
    if isinstance(column, Number) and (numbers := column.floats(series)) is not None:
        return _hash_numbers(numbers)
    codes, parsed = parse_distinct(series, column.name, column.parse)
    if column.kind in ("number", "boolean"):
        hashes = _hash_numbers(np.array(parsed, float))
        # Integers that a float would round are told apart by their low bits.
        low_bits = [n % 2**64 if type(n) is int else 0 for n in parsed]
        return (hashes + np.array(low_bits, np.uint64))[codes]
    hashes = hash_array(np.array([level or "" for level in parsed], object), categorize=False)
    return np.where([level is not None for level in parsed], hashes, np.uint64(0))[codes]


def _hash_numbers(numbers: np.ndarray) -> np.ndarray:
    # Adding zero turns -0.0 into 0.0. The 1 keeps zero, which hashes to 0, apart from missing.
    hashes = hash_array(numbers + 0.0) + np.uint64(1)
    return np.where(np.isfinite(numbers), hashes, np.uint64(0))


def hash_rows(schema: Schema, frame: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """`target` holds the hashes of the target's cells."""
    total = target.copy()
    names = np.array([loose_name(column.name) for column in schema.columns], object)
    for column, salt in zip(schema.columns, hash_array(names) | np.uint64(1), strict=True):
        total += hash_array(hash_cells(column, frame[column.name]) * salt)
    return total


def hash_untyped_rows(frame: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Before any schema is inferred: numbers count as numbers, and all else as levels."""
    kinds = [Number if dtype.kind in "fiub" else Category for dtype in frame.dtypes]
    schema = Schema(tuple(kind(name) for kind, name in zip(kinds, frame.columns, strict=True)))
    return hash_rows(schema, frame, _hash_numbers(y.astype(float)))


def fingerprint(table: TrainingTable) -> str:
    """Equal for two tables that would be fitted alike.

    An interrupted run finds its table again by this, also after an upgrade. So what goes into it
    is spelled out here, and must not change.
    """
    levels = [
        len(column.levels) if isinstance(column, Category) else 0
        for column in table.schema.columns
        for _ in column.feature_names
    ]
    target = {name: getattr(table.target, name) for name in _TARGET_FIELDS}
    described = [table.schema.feature_names, levels, target, table.time_gap]
    digest = hashlib.sha256(json.dumps(described).encode())
    for values in (table.row_hashes, table.weights, table.group_hashes, table.times):
        digest.update(b"none" if values is None else values.tobytes())
    return digest.hexdigest()[:32]
