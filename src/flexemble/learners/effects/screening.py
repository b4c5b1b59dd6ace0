"""Choosing the keys whose groups of rows share what a simpler model leaves unexplained."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..features.grid import Cut

SCREENED_ROWS = 200_000
PENALTIES = np.array([1.0, 4.0, 16.0, 64.0])
# A key must explain this share of what is left, or it is not worth its table; and as much as so
# many rows hold, which a useless key all but never does.
LEAST_SHARE = 0.002
LEAST_ROWS_WORTH = 15
# Effects slow every member, and on numbers that are no ids they mislead it. So a number must
# explain this share by its exact values, beyond what each of so many stretches of it does.
LEAST_ID_SHARE = 0.01
STRETCHES = 24
FINALISTS = 16  # Only they are judged again after each choice.


class Found(NamedTuple):
    cuts: tuple[Cut, ...]
    penalty: float


def best_keys(
    features: np.ndarray, residuals: np.ndarray, candidates: Sequence[tuple[Cut, ...]], most: int
) -> list[Found]:
    """One at a time, each for what it adds to those before it."""
    every = 1 + len(features) // SCREENED_ROWS
    features = features[::every]
    residuals = residuals[::every].astype(np.float64)
    least_gain = (residuals**2).sum() * max(LEAST_SHARE, LEAST_ROWS_WORTH / len(residuals))

    @cache
    def steps(cut: Cut) -> np.ndarray:
        return pd.factorize(cut.of(features), use_na_sentinel=False)[0]

    def groups(cuts: tuple[Cut, ...]) -> np.ndarray:
        codes = steps(cuts[0])
        for cut in cuts[1:]:
            codes = codes * (steps(cut).max() + 1) + steps(cut)
        return codes if codes.max() < len(codes) else pd.factorize(codes)[0]

    found: list[Found] = []
    while candidates and len(found) < most:
        gains = np.array([_gains(groups(cuts), residuals) for cuts in candidates])
        order = np.argsort(-gains.max(axis=1), kind="stable")[:FINALISTS]
        useful = [index for index in order if gains[index].max() > least_gain]
        if not useful:
            break
        best = Found(candidates[useful[0]], PENALTIES[gains[useful[0]].argmax()])
        found.append(best)
        codes = groups(best.cuts)
        means = np.bincount(codes, residuals) / (np.bincount(codes) + best.penalty)
        residuals = residuals - means[codes]
        candidates = [candidates[index] for index in useful[1:]]
    return found


def acts_as_id(values: np.ndarray, residuals: np.ndarray) -> bool:
    """Whether a value says something that the values next to it do not."""
    every = 1 + len(values) // SCREENED_ROWS
    values = values[::every]
    residuals = residuals[::every].astype(np.float64)
    stretches = np.searchsorted(np.nanquantile(values, np.linspace(0, 1, STRETCHES + 1)), values)
    means = np.bincount(stretches, residuals) / np.bincount(stretches).clip(1)
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    gain = _gains(codes, residuals - means[stretches]).max()
    return gain > LEAST_ID_SHARE * (residuals**2).sum()


def explained_share(codes: np.ndarray, residuals: np.ndarray) -> float:
    """Of the squared residuals, that the other rows of each row's group account for."""
    return float(_gains(codes, residuals).max() / ((residuals**2).sum() + 1e-30))


def _gains(codes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each penalty, the squared error saved by giving each row the mean of its group's others.

    A row with residual r, in a group of n that sum to s, gets m = (s − r) / (n − 1 + penalty) and
    saves 2rm − m². Summed over the group, that needs only n, s² and the sum of r².
    """
    counts = np.bincount(codes)
    is_shared = counts > 1
    counts = counts[is_shared]
    squared_sums = np.bincount(codes, residuals)[is_shared] ** 2
    summed_squares = np.bincount(codes, residuals**2)[is_shared]
    shares = 1 / (counts - 1 + PENALTIES[:, None])
    agreement = shares @ (squared_sums - summed_squares)
    return 2 * agreement - shares**2 @ ((counts - 2) * squared_sums + summed_squares)
