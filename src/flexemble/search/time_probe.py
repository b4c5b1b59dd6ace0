"""Finding out whether shuffled folds would flatter a table whose rows do not follow its dates."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..learners.families.xgboost import XGBoost
from ..learners.fit import Resources
from ..problem.metrics import Metric, metric_of_loss
from ..problem.objective import table_rows
from ..problem.rows import Rows
from ..tables import TrainingTable
from ..tables.time_order import with_time
from .workers import STARTING_TIMEOUT, Workers

MOST_ROWS = 12_000  # With the two below, this keeps the probe to about half a second.
MOST_CELLS = 400_000
_BOOSTER = {"trees": 40, "learning_rate": 0.2, "max_depth": 5, "max_bin": 64, "min_child_weight": 5}
LATEST_SHARE = 0.25
LEAST_JUDGED_ROWS = 30
BLOCKS = 20
LEAST_FLATTERY = 0.1  # Of the loss. Below it, shuffled folds are the more precise guide.
LEAST_STANDARD_ERRORS = 3


def settle_time(table: TrainingTable, metric: Metric, workers: Workers) -> TrainingTable:
    """The table, in time order if its score depends on that."""
    column = table.undecided_time
    if column is None:
        return table
    count = min(MOST_ROWS, max(MOST_CELLS // table.features.shape[1], 1000))
    sample = np.random.default_rng(0).permutation(len(table.y))[:count]
    times = column.values[sample]
    is_latest = times > np.quantile(times, 1 - LATEST_SHARE)
    # By their hashes, so that copies of a row fall on one side.
    is_judged = is_latest & (table.row_hashes[sample] % 2 == 0)
    if is_judged.sum() < LEAST_JUDGED_ROWS:
        return table
    rows = table_rows(table, metric).take(sample)
    job = partial(_flattery, rows=rows, is_latest=is_latest, is_judged=is_judged)
    if not (flattery := workers.submit(job, STARTING_TIMEOUT).result()):
        return table
    note = (
        f"The latest rows of {column.name!r} have {flattery:.0%} more loss when predicted from "
        "earlier rows than when shuffled in, so validating on later rows. If new rows "
        "will all be later, say so with --time; if not, --no-time-order shuffles them."
    )
    return with_time(replace(table, notes=[*table.notes, note]), replace(column, is_presumed=True))


def _flattery(_: object, rows: Rows, is_latest: np.ndarray, is_judged: np.ndarray) -> float:
    """The share by which the loss rises when the judged rows' neighbours are withheld, or zero."""
    earlier = np.flatnonzero(~is_latest)
    # As many rows, and as far as possible the same ones, so that only their dates differ.
    neighbours = np.flatnonzero(is_latest & ~is_judged)
    mixed = np.concatenate([neighbours, earlier])[: len(earlier)]
    judged = rows.take(np.flatnonzero(is_judged))
    blocks = np.arange(len(judged)) % BLOCKS == np.arange(BLOCKS)[:, None]

    def losses(training: np.ndarray) -> np.ndarray:
        fit = XGBoost().start(_BOOSTER, rows.take(training), Resources())
        fit.grow(fit.checkpoints[-1])
        metric = metric_of_loss(rows.loss)
        return metric.losses(judged.y, fit.predict(judged), blocks * judged.weights)

    shuffled = losses(mixed)
    rises = losses(earlier) - shuffled
    standard_error = rises.std(ddof=1) / np.sqrt(BLOCKS)
    least = max(LEAST_FLATTERY * shuffled.mean(), LEAST_STANDARD_ERRORS * standard_error)
    return float(rises.mean() / shuffled.mean()) if rises.mean() > least else 0.0
