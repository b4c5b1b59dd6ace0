"""How a table is validated, and how much work its size allows within the budget."""

from dataclasses import dataclass, replace

import numpy as np

from ..options import SearchOptions
from ..problem.folds import find_clusters, forward_folds, shuffled_folds, time_clusters
from ..problem.metrics import find_metric
from ..problem.problem import Problem, Rows
from ..tables import TrainingTable

WANTED_FITS = 22  # Typical boosting trials that the budget should hold.
OVERHEAD_SECONDS = 4  # Starting workers and MLflow, and logging.
LEAST_SCORED_ROWS = 3000
LEAST_SCORED_CLUSTERS = 10
MOST_SCORED_ROWS = 50_000
COUNTED_CORE_SECONDS = 120  # Counted trials are sized as a default run on two cores would be.


@dataclass(frozen=True)
class Validation:
    problem: Problem
    description: str
    haste: float  # By how much learning rates must rise for enough trials to fit the budget.


def fit_seconds(rows: Rows) -> float:
    """A typical boosting fit's time, from the table's shape: no clock decides what is tried."""
    return rows.margins**0.5 * (0.1 + 1.2e-6 * len(rows) * (len(rows.levels) + 8))


def table_rows(table: TrainingTable) -> Rows:
    target = table.target
    weights = np.ones(len(table.y)) if table.weights is None else table.weights
    y = table.y if target.classes else target.standardise(table.y)
    return Rows(table.features, y, weights / weights.mean(), table.schema.feature_levels, target)


def effort(options: SearchOptions, workers: int) -> float:
    """The core-seconds that a search is sized for. More cores give more trials, not longer ones."""
    if options.seconds is None:
        return COUNTED_CORE_SECONDS
    return max(options.seconds - OVERHEAD_SECONDS, options.seconds / 3) * min(workers, 2)


def validate(table: TrainingTable, options: SearchOptions, core_seconds: float) -> Validation:
    rows = table_rows(table)
    affordable = core_seconds / WANTED_FITS / fit_seconds(rows)
    count = int(np.clip(affordable / 2, 5, 8))
    if options.wants_booster:  # Each fold needs a teacher, which a short budget has few of.
        count = 3 if affordable < 10 and len(rows) < 3 * LEAST_SCORED_ROWS else 5
    count = options.folds or count
    needed = max(affordable, count * min(1, LEAST_SCORED_ROWS / len(rows)), 1)
    used = options.folds or min(count, round(needed))
    if not options.folds:
        count = max(count, len(rows) * used // MOST_SCORED_ROWS)

    if table.times is None:
        clusters = find_clusters(table.row_hashes, table.groups)
        distinct = len(np.unique(clusters))
        count = min(count, distinct)
        # A score from a group or two says little about other groups.
        used = min(count, max(used, -(-LEAST_SCORED_CLUSTERS * count // distinct)))
        folds = shuffled_folds(rows.y, clusters, count, options.seed, used)
        description = f"{count}-fold cross-validation"
        description += f", scoring {used} of the folds" if used < count else ""
        description += "" if table.groups is None else ", each group in one fold"
    else:
        used = options.folds or min(used, 5)
        share = min(0.5, used / count)
        folds = forward_folds(table.times, table.time_gap, table.groups, used, share)
        clusters = time_clusters(table.times, np.concatenate([fold.valid for fold in folds]))
        description = f"{len(folds)} later period(s), each predicted from earlier rows only"

    # Higher learning rates make up for so much; past that, the search sees a sample.
    shortfall = len(folds) / affordable
    if shortfall > 3 and len(rows) > 10 * LEAST_SCORED_ROWS:
        most = max(int(len(rows) * 3 / shortfall), 5 * LEAST_SCORED_ROWS)
        rng = np.random.default_rng(options.seed)
        folds = [replace(f, train=np.sort(rng.permutation(f.train)[:most])) for f in folds]
        description += f", searching on {len(folds[0].train):,} rows"
    metric = find_metric(options.metric, table.target)
    problem = Problem(rows, tuple(folds), clusters, metric, options.seed)
    return Validation(problem, description, float(np.clip(shortfall**0.7, 1, 2)))
