"""What the metric settles about a table that leaves it open: the task, and the positive class."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..options import TableOptions
from ..tables import TrainingTable, load_training_table
from ..tables.hashing import fingerprint
from .metrics import metric_named


def load_for_metric(
    source: Any, options: TableOptions, metric_name: str | None, resumed: str | None = None
) -> TrainingTable:
    """`resumed` is the fingerprint of the table that an interrupted run was searching."""
    metric = metric_named(metric_name)  # An unknown one is refused once the target is known.
    table = load_training_table(source, options, metric.task if metric else None)
    # A run of format 1 took the label that sorts last, and must go on with it.
    if options.positive is not None or table.fingerprint == resumed:
        return table
    return with_rarer_positive(table, metric_name)


def with_rarer_positive(table: TrainingTable, metric_name: str | None) -> TrainingTable:
    """Where the metric scores one of two classes. The commoner's score would flatter any model."""
    metric = metric_named(metric_name)
    if not (metric and metric.needs_positive and len(table.target.classes) == 2):
        return table
    first, second = np.bincount(table.y, table.weights, minlength=2)
    if first >= second:
        return table
    table = replace(table, target=replace(table.target, positive=0))
    return replace(table, fingerprint=fingerprint(table))
