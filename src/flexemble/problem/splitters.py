"""Folds from a user's scikit-learn splitter."""

from typing import Any

import numpy as np

from ..errors import UserError
from ..tables import TrainingTable
from .folds import Fold

MOST_FOLDS = 100


def splitter_folds(splitter: Any, table: TrainingTable) -> list[Fold]:
    """Raises UserError unless each row is scored at most once, and by a fit without it."""
    name = type(splitter).__name__
    count = len(table.y)
    rows = table.frame if len(table.frame) else table.features
    groups = {} if table.groups is None else {"groups": table.groups}
    folds: list[Fold] = []
    is_scored = np.zeros(count, bool)
    try:
        for train, valid in splitter.split(rows, table.y, **groups):
            fold = Fold(np.unique(np.arange(count)[train]), np.unique(np.arange(count)[valid]))
            _check(fold, is_scored, f"Fold {len(folds) + 1} of {name}")
            is_scored[fold.valid] = True
            folds.append(fold)
            if len(folds) > MOST_FOLDS:
                raise UserError(f"{name} makes more than {MOST_FOLDS} folds.")
    except UserError:
        raise
    except (ValueError, IndexError, TypeError) as error:
        raise UserError(f"{name} cannot split the {count:,} usable rows: {error}") from error
    if not folds:
        raise UserError(f"{name} makes no fold.")
    if len(getattr(splitter, "test_fold", is_scored)) != count:
        raise UserError(f"{name} lists {len(splitter.test_fold):,} rows, but {count:,} are usable.")
    return folds


def _check(fold: Fold, is_scored: np.ndarray, name: str) -> None:
    if len(fold.train) < 2 or not len(fold.valid):
        raise UserError(f"{name} has too few rows to train on or to score.")
    if shared := len(np.intersect1d(fold.train, fold.valid)):
        raise UserError(f"{name} trains on {shared:,} of the rows that it scores.")
    if again := is_scored[fold.valid].sum():
        raise UserError(
            f"{name} overlaps an earlier one in {again:,} scored row(s). Each row may be scored "
            "only once, so use a splitter such as KFold, without repeats."
        )
