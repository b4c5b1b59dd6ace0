"""Folds in time order: periods as long as the horizon, each predicted from the rows before it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import UserError
from .folds import Fold

LEAST_TRAINING_SHARE = 0.4  # Of the rows. A model of fewer says little about the final one.
TIME_BLOCKS = 60  # Neighbours in time are alike, so uncertainty is judged on blocks of rows.
LEAST_PERIOD_CLUSTERS = 4  # With so many periods, each is one such block.


class Period(NamedTuple):
    """It holds the times after `start`, up to and including `end`."""

    start: float
    end: float


def latest_periods(times: np.ndarray, horizon: float, count: int, reach: float) -> list[Period]:
    """Up to `count`, the earliest first. Short ones are spread back over `reach`.

    A horizon too long for the history gives one shorter period.
    """
    distinct = np.unique(times)
    earliest_start = np.quantile(times, LEAST_TRAINING_SHARE, method="lower")
    if earliest_start == distinct[-1]:
        earliest_start = distinct[-2]
    stride = max(horizon, reach / count)
    end = distinct[-1]
    periods = [Period(max(end - horizon, earliest_start), end)]
    while len(periods) < count and (earlier := distinct[distinct <= end - stride]).size:
        end = earlier[-1]
        if end - horizon < earliest_start:
            break
        periods.append(Period(end - horizon, end))
    return periods[::-1]


def periods_of_format_1(times: np.ndarray, count: int, parts: int) -> list[Period]:
    """What a run that format 1 began is resumed on: equal shares of the latest rows."""
    shares = np.linspace(1 - min(0.5, count / parts), 1, count + 1)[:-1]
    starts = np.nextafter(np.unique(np.quantile(times, shares, method="higher")), -np.inf)
    return [Period(start, end) for start, end in pairwise([*starts, np.inf])]


def forward_folds(
    times: np.ndarray, periods: list[Period], gap: float, groups: np.ndarray | None
) -> list[Fold]:
    folds = []
    for period in periods:
        valid = (times > period.start) & (times <= period.end)
        if not valid.any():
            continue
        train = times < times[valid].min() - gap
        if groups is not None:
            valid &= ~np.isin(groups, groups[train])
        if train.sum() > 1 and valid.any():
            folds.append(Fold(np.flatnonzero(train), np.flatnonzero(valid)))
    if not folds:
        raise UserError(
            "No later rows are left to validate on: the time column needs more distinct values, "
            "a smaller gap, or groups that first appear in later rows."
        )
    return folds


def time_clusters(times: np.ndarray, folds: list[Fold]) -> np.ndarray:
    """A model is right or wrong for a whole period, so each is a cluster if there are enough."""
    scored = np.concatenate([fold.valid for fold in folds])
    cuts = np.quantile(times[scored], np.linspace(0, 1, TIME_BLOCKS))
    earlier = np.quantile(times[times <= cuts[0]], np.linspace(0, 1, TIME_BLOCKS))
    clusters = np.searchsorted(np.union1d(earlier, cuts), times)
    if len(folds) >= LEAST_PERIOD_CLUSTERS:
        for number, fold in enumerate(folds, int(clusters.max()) + 1):
            clusters[fold.valid] = number
    return clusters
