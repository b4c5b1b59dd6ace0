"""Folds that keep related rows together and never train on the future."""

from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from ..errors import UserError
from .rows import DistillationSet

_BALANCED_CLUSTERS = 5_000  # With more, dealing them out in turn is even enough.


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    valid: np.ndarray
    distillation_set: DistillationSet | None = None  # From a teacher that saw only `train`.


def repeats_by_nature(distinct: int, rows: int) -> bool:
    """A table of a few coarse columns repeats its rows, and new rows will repeat them too."""
    return distinct < min(100, rows / 5)


def find_clusters(row_hashes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Codes shared by the rows of one group, and by copies of one row."""
    copies = np.unique(row_hashes, return_inverse=True)[1]
    if groups is None:
        natural = repeats_by_nature(int(copies.max()) + 1, len(copies))
        return np.arange(len(copies)) if natural else copies
    from scipy.sparse import coo_array, csgraph

    groups = np.unique(groups, return_inverse=True)[1]
    count = groups.max() + 1
    holder = np.empty(copies.max() + 1, dtype=int)
    holder[copies] = groups
    links = coo_array((np.ones(len(groups)), (groups, holder[copies])), shape=(count, count))
    merged_count, merged = csgraph.connected_components(links, directed=False)
    return merged[groups] if merged_count > count / 2 else groups


def shuffled_folds(
    y: np.ndarray, clusters: np.ndarray, count: int, seed: int, most: int | None = None
) -> list[Fold]:
    """Folds of whole clusters, stratified by the target: all `count`, or the first `most`."""
    rng = np.random.default_rng(seed)
    _, first_rows, codes, sizes = np.unique(
        clusters, return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) < 2:
        raise UserError("All rows are in one group, so none is left to validate on.")
    count = min(count, len(sizes))
    order = np.lexsort((rng.random(len(sizes)), y[first_rows]))
    # Clusters in the target's order are dealt out like cards, each round in a random order.
    rounds = int(np.ceil(len(sizes) / count))
    turns = rng.permuted(np.tile(np.arange(count), (rounds, 1)), axis=1)
    assigned = np.empty(len(sizes), dtype=int)
    assigned[order] = turns.ravel()[: len(sizes)]
    loads = np.bincount(assigned, sizes)
    if loads.max() > 1.5 * loads.min() and len(sizes) <= _BALANCED_CLUSTERS:
        # Clusters of very unequal size: give each, largest first, to the emptiest fold.
        loads[:] = 0
        for cluster in order[np.argsort(-sizes[order], kind="stable")]:
            assigned[cluster] = loads.argmin()
            loads[assigned[cluster]] += sizes[cluster]
    held_out = [assigned[codes] == fold for fold in range(count)[:most]]
    return [Fold(np.flatnonzero(~held), np.flatnonzero(held)) for held in held_out]


def secret_seed(seed: int, y: np.ndarray) -> int:
    """A seed for stratified folds that cannot be known without the targets.

    Stored predictions show which rows shared a fold. With the seed, that would give their classes.
    """
    digest = sha256(np.argsort(y, kind="stable").tobytes() + str(seed).encode()).digest()
    return int.from_bytes(digest[:16], "little")


def without_copies(folds: list[Fold], row_hashes: np.ndarray) -> list[Fold]:
    """Less the training rows that are copies of a fold's own rows.

    Where copies link most groups, they cannot share a fold as the groups do.
    """
    if repeats_by_nature(len(np.unique(row_hashes)), len(row_hashes)):
        return folds
    purged = []
    for fold in folds:
        train = fold.train[~np.isin(row_hashes[fold.train], row_hashes[fold.valid])]
        if len(train) < 2:
            raise UserError("Every group holds the same rows, so none is left to validate on.")
        purged.append(replace(fold, train=train))
    return purged
