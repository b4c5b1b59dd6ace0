"""What a table leaves open and a run settles: the task, the positive class, and a resumed time."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..options import TableOptions
from ..tables import TrainingTable, load_training_table
from ..tables.hashing import fingerprint
from ..tables.time_order import with_time
from .metrics import metric_named


def load_for_metric(
    source: Any, options: TableOptions, metric_name: str | None, resumed: str | None = None
) -> TrainingTable:
    """`resumed` is the fingerprint of the table that an earlier run was searching."""
    metric = metric_named(metric_name)  # An unknown one is refused once the target is known.
    read = load_training_table(source, options, metric.task if metric else None)
    table = read if options.positive is not None else with_rarer_positive(read, metric_name)
    if resumed is None:
        return table
    # A run goes on as it began. One of format 1 took the label that sorts last for the positive.
    for variant in (table, read):
        if variant.fingerprint == resumed:
            return replace(variant, undecided_time=None)
        for time in (None, *variant.dates):
            if (timed := with_time(variant, time)).fingerprint == resumed:
                how = f"later rows of {time.name!r}" if time else "shuffled rows"
                timed.notes.append(f"This run began by validating on {how}, and goes on so.")
                return timed
    return table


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
