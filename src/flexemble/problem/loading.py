"""What a table leaves open and a run settles: the task, the positive class, and a resumed time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UserError
from ..options import DecisionOptions, TableOptions
from ..tables import TrainingTable, load_training_table
from ..tables.hashing import fingerprint
from ..tables.time_order import with_time
from .amounts import Deviance
from .function_metric import function_metric
from .metrics import Metric, find_metric, metric_named
from .objective import check_targets


def load_for_metric(
    source: Any, options: TableOptions, asked: str | Callable | None, resumed: str | None = None
) -> TrainingTable:
    """`resumed` is the fingerprint of the table that an earlier run was searching."""
    # An unknown one is refused once the target is known.
    metric = None if callable(asked) else metric_named(asked)
    read = load_training_table(source, options, metric.task if metric else None)
    has_rule = isinstance(options, DecisionOptions) and bool(options.decision_rule)
    table = read if options.positive is not None else with_rarer_positive(read, asked, has_rule)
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


def with_rarer_positive(
    table: TrainingTable, asked: str | Callable | None, has_rule: bool
) -> TrainingTable:
    """Where the metric or a decision rule is about one of two classes: the one to be found."""
    metric = None if callable(asked) else metric_named(asked)
    needs_positive = has_rule or (metric and metric.needs_positive)
    if not (needs_positive and len(table.target.classes) == 2):
        return table
    first, second = np.bincount(table.y, table.weights, minlength=2)
    if first >= second:
        return table
    table = replace(table, target=replace(table.target, positive=0))
    return replace(table, fingerprint=fingerprint(table))


def metric_for(
    table: TrainingTable, asked: str | Callable | None, quantiles: Sequence[float] = ()
) -> Metric:
    """On values in the target's own units. Raises UserError if it does not suit the table."""
    if callable(asked):
        metric = function_metric(asked, table.target, table.y, table.weights)
    else:
        metric = find_metric(asked, replace(table.target, quantiles=tuple(quantiles)))
    check_targets(table, metric)
    if table.target.exposure is not None and not isinstance(metric.training_loss, Deviance):
        raise UserError(f"exposure needs the metric poisson, tweedie or gamma, not {metric.name}.")
    return metric
