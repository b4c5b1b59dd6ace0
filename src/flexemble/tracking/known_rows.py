"""Recognising the rows that a model was trained on, without keeping them or their targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pandas as pd

NOT_FOUND = -1
_CELLS_AT_ONCE = 2**22  # Bounds the memory that hashing takes.


def digest_rows(features: np.ndarray) -> np.ndarray:
    """A one-way, 64-bit digest of each row of encoded inputs.

    Only inputs may go into it. However strong the hash, whoever knows a row's inputs could try
    every class, price or group id until the digest matched.
    """
    digests = np.empty(len(features), np.uint64)
    step = 1 + _CELLS_AT_ONCE // features.shape[1]
    for start in range(0, len(features), step):
        # Equal values must have equal bits: one NaN, and no negative zero.
        part = np.nan_to_num(features[start : start + step] + 0, nan=np.inf)
        hashes = pd.util.hash_pandas_object(pd.DataFrame(part), index=False)
        digests[start : start + step] = one_way(hashes.to_numpy())
    return digests


def one_way(hashes: np.ndarray) -> np.ndarray:
    """Digests of pandas' hashes, which are quick to compute but can be run backwards."""
    digests = bytearray()
    for value in hashes.tolist():
        digests += blake2b(value.to_bytes(8, "little"), digest_size=8).digest()
    return np.frombuffer(digests, "<u8")


@dataclass(frozen=True, eq=False)
class KnownRows:
    """A run's training rows and its held-out predictions for them, in the order of the digests.

    The table's order is not kept, nor the folds'. Folds are stratified by the target, so the two
    together would give the classes away.
    """

    digests: np.ndarray  # Sorted. Rows with equal inputs follow each other by `_precedence`.
    scored: np.ndarray  # Whether each row has a held-out prediction.
    held_out: Mapping[str, np.ndarray]  # By candidate, with an entry for each scored row.

    @classmethod
    def of(
        cls,
        digests: np.ndarray,
        times: np.ndarray | None,
        scored_rows: np.ndarray,
        held_out: Mapping[str, np.ndarray],
    ) -> KnownRows:
        """From a table's digests and times, and predictions for its `scored_rows`."""
        order = np.lexsort((_precedence(len(digests), times), digests))
        entries = np.full(len(digests), NOT_FOUND)
        entries[scored_rows] = np.arange(len(scored_rows))
        entries = entries[order]
        scored = entries != NOT_FOUND
        reordered = {name: outputs[entries[scored]] for name, outputs in held_out.items()}
        return cls(digests[order], scored, reordered)

    def has(self, digests: np.ndarray) -> np.ndarray:
        """Whether a training row had each of these inputs."""
        places = np.searchsorted(self.digests, digests).clip(max=len(self.digests) - 1)
        return self.digests[places] == digests

    def find_held_out(self, digests: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        """For each row of a table, its entry in the held-out predictions, or NOT_FOUND.

        Where inputs repeat, the table's second such row is taken for the second one known, and
        so on. So `digests` must be of the whole table, not of a sample.
        """
        order = np.lexsort((_precedence(len(digests), times), digests))
        wanted = digests[order]
        occurrence = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
        first = np.searchsorted(self.digests, wanted, side="left")
        count = np.searchsorted(self.digests, wanted, side="right") - first
        if times is None:
            # Further rows with these inputs are new, so any fold's prediction is fair to them.
            # In time order it is not: that fold may have been trained on their future.
            occurrence %= np.maximum(count, 1)
        found = occurrence < count

        entry_of_known = np.where(self.scored, np.cumsum(self.scored) - 1, NOT_FOUND)
        entries = np.full(len(digests), NOT_FOUND)
        entries[order[found]] = entry_of_known[first[found] + occurrence[found]]
        return entries


def _precedence(count: int, times: np.ndarray | None) -> np.ndarray:
    """Sorts rows with equal inputs: as in the table, or in time order from the latest back.

    Counted from the latest, rows still match after the oldest have been dropped from the table.
    """
    return np.arange(count) if times is None else -times
