"""The cost model: how many seconds of one core each piece of work will take.

Before any trial, that is guessed from the table's shape, so that no clock decides what is tried.
Afterwards it is scaled from the trials' own times. The constants are from two cores of a server.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..problem.problem import Problem
from ..problem.rows import Rows
from .trial import Trial

ROW_OVERHEAD_FEATURES = 8  # What a row costs whatever its width, counted in features.
FIT_SECONDS = 0.1
FIT_CELL_SECONDS = 1.2e-6
TREE_SECONDS = 1e-3
TREE_CELL_SECONDS = 2.5e-8
# One pass of a pruned booster: for each split, and then for solving for all of them together.
SPLIT_SECONDS = 2e-4
SPLIT_CELL_SECONDS = 1.6e-9
SCANNED_FEATURES = 32
EXTRA_SPLITS = 25
MARGIN_SECONDS = 4e-3  # Each further class has its own derivatives and solve.
MARGIN_ROW_SECONDS = 1.2e-6
GRAM_SECONDS = 3.5e-11
INVERSE_SECONDS = 2.3e-10
LEADING_PASSES = 1.5  # What the smaller passes before the full ones add up to.
EXPORT_SECONDS = 0.12  # To write a member as ONNX and check it.
REFIT_MARGIN = 1.15  # A final fit has more rounds too.
RECENT_TRIALS = 40
# What follows the search, for a default ensemble.
LOGGING_SECONDS = 1.2
COLUMN_SECONDS = 6e-4  # To save each, and for MLflow to write and check it in a signature.
REMOTE_LOGGING_SECONDS = 1.0  # More, through a tracking server.
CHAMPION_SECONDS = 0.2  # To fetch it.
TEST_ROW_SECONDS = 5e-5
RECOGNISING_SECONDS = 1e-6  # To look one row up among the champion's.
BULK_SPEED_UP = 8  # Of a row among many, over a row alone.


@dataclass(frozen=True)
class Shape:
    rows: int
    features: int
    margins: int = 1

    @classmethod
    def of(cls, rows: Rows) -> Shape:
        return cls(len(rows), rows.feature_count, rows.loss.margin_count)

    def cells(self, rows: int) -> int:
        return rows * (self.features + ROW_OVERHEAD_FEATURES)


def boosting_seconds(shape: Shape) -> float:
    """A typical booster's fit on all rows. With more classes, each needs fewer rounds."""
    return shape.margins**0.5 * (FIT_SECONDS + FIT_CELL_SECONDS * shape.cells(shape.rows))


def teacher_seconds(shape: Shape) -> float:
    """What a teacher needs to pay. The more real rows there are, the better it must be."""
    return (3 + shape.rows / 1500) * boosting_seconds(shape)


def growth_seconds(problem: Problem, rounds: int, extra_rows: int = 0) -> float:
    """To grow a booster of fixed size once on every fold."""
    shape = Shape.of(problem.rows)
    per_tree = sum(
        TREE_SECONDS + TREE_CELL_SECONDS * shape.cells(len(fold.train) + extra_rows)
        for fold in problem.folds
    )
    return rounds * shape.margins * per_tree


def pruning_seconds(shape: Shape, rows: int, splits: int, passes: int) -> float:
    """To fit a pruned booster on so many rows of this shape."""
    cells = rows * (min(shape.features, SCANNED_FEATURES) + ROW_OVERHEAD_FEATURES)
    scanning = (splits + EXTRA_SPLITS) * (SPLIT_SECONDS + SPLIT_CELL_SECONDS * cells)
    solving = splits**2 * (GRAM_SECONDS * rows + INVERSE_SECONDS * splits) / shape.margins
    further_classes = (shape.margins - 1) * (MARGIN_SECONDS + MARGIN_ROW_SECONDS * rows)
    return (passes + LEADING_PASSES) * (scanning + solving + further_classes)


def teaching_seconds(problem: Problem, trial: Trial) -> float:
    """To fit a trial's configuration again on every fold, and on all rows."""
    return trial.seconds * trial.scores.useful_share + refit_seconds(problem, trial)


def usual_trial_seconds(finished: Sequence[Trial], family: str) -> float:
    """Lately, for this family; for one not yet tried, a cautious guess from the others."""
    recent = finished[-RECENT_TRIALS:]
    if own := [trial.seconds for trial in recent if trial.family == family]:
        return float(np.median(own))
    return float(np.quantile([trial.seconds for trial in recent] or [0], 0.75))


def refit_ratio(problem: Problem, most_rows: float = np.inf) -> float:
    """Of a final fit's time to its trial's, for a learner that takes at most so many rows."""
    rows_in_trial = sum(min(len(fold.train), most_rows) for fold in problem.folds)
    return REFIT_MARGIN * min(len(problem.rows), most_rows) / rows_in_trial


def refit_seconds(problem: Problem, trial: Trial) -> float:
    ratio = refit_ratio(problem, trial.params.get("rows", np.inf))
    if "final_passes" in trial.params:
        passes = np.array([trial.params["final_passes"], trial.params["passes"]]) + LEADING_PASSES
        ratio *= passes[0] / passes[1]
    return trial.seconds * trial.scores.useful_share * ratio


def finals_seconds(problem: Problem, trials: Iterable[Trial], workers: int) -> float:
    """Until so many workers have fitted these trials on every row, and saved them."""
    distinct = {trial.number: trial for trial in trials}.values()
    each = [refit_seconds(problem, trial) + EXPORT_SECONDS for trial in distinct]
    return max([*each, sum(each) / workers])


def logging_seconds(columns: int, test_rows: int, is_remote: bool) -> float:
    seconds = LOGGING_SECONDS + columns * COLUMN_SECONDS + test_rows * TEST_ROW_SECONDS
    return seconds + REMOTE_LOGGING_SECONDS if is_remote else seconds


def promotion_seconds(known_rows: int, predicted_rows: int, champion_latency_ms: float) -> float:
    row_seconds = champion_latency_ms / 1000 / BULK_SPEED_UP
    return CHAMPION_SECONDS + known_rows * RECOGNISING_SECONDS + predicted_rows * row_seconds
