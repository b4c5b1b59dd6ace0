"""scikit-learn's `X`, `y` and `sample_weight` as a training table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError
from ..problem.folds import repeats_by_nature
from ..runtime.encoding import Encoder, Target
from ..runtime.encoding.frames import locate
from ..tables import TrainingTable, describe_target, infer_schema
from ..tables.hashing import hash_untyped_rows
from ..tables.validation import with_exposure


def training_table(
    frame: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray,
    groups: Any,
    classes: np.ndarray | None,
    positive: Any,
    keeps_order: bool = False,
) -> TrainingTable:
    """Copies of a row become one heavier row, and rows are put in an order of their own.

    So a weight of two is exactly a repeated row, as scikit-learn requires, and order is no matter.
    """
    if not (weights > 0).any():
        raise UserError("Every sample weight is zero. At least one must be above zero.")
    used = weights > 0
    frame = frame[used]
    y = y[used]
    weights = weights[used]
    if groups is not None:
        groups = pd.factorize(np.asarray(groups))[0][used]
    hashes = hash_untyped_rows(frame, y)
    keys = hashes if groups is None else hashes + groups.astype(np.uint64)
    _, kept, copies = np.unique(keys, return_index=True, return_inverse=True)
    if keeps_order or repeats_by_nature(len(kept), len(y)):
        kept = copies = np.arange(len(y))
    frame = frame.iloc[kept]
    y = y[kept]
    weights = np.bincount(copies, weights)

    if classes is None:
        target, y = _values(y.astype(float))
    elif len(np.unique(y)) < 2:
        raise UserError("y has only one class among the rows that have weight. Two are needed.")
    else:
        target = Target("y", tuple(classes.tolist()))
        if positive is not None:
            target = replace(
                target,
                positive=describe_target(classes, "y", "classification", positive)[0].positive,
            )
    schema = infer_schema(frame, keep_all=True)
    features, terms = schema.split(Encoder(schema).encode(frame))
    table = TrainingTable(schema, target, features, y, weights, terms)
    return replace(table, row_hashes=hashes[kept], groups=None if groups is None else groups[kept])


def exposed(table: TrainingTable, column: str | int) -> TrainingTable:
    """`column` is the exposure's name, or its position in X."""
    names = [each.name for each in table.schema.columns]
    name = names[column if isinstance(column, int) else locate([column], names, "X")[0]]
    target = with_exposure(table.target, table.schema, name)
    assert target.exposure is not None
    if not (table.schema.numbers(table.features, target.exposure) > 0).all():
        raise UserError(f"The exposure {name!r} must be above 0 in every row.")
    return replace(table, target=target)


def _values(y: np.ndarray) -> tuple[Target, np.ndarray]:
    # `train` refuses a constant target, but a fold of a caller's cross-validation may have one.
    return describe_target(y, "y", "regression") if np.ptp(y) else (Target("y", offset=y[0]), y)
