"""What a run keeps so that a later one can be compared with it fairly, on another table."""

import json
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..options import Options, TrackingOptions
from ..runtime.model import Model
from ..selection.records import Outcome
from ..tables import TrainingTable
from .workfolder import read_document, write_document

LIMITS = ("max_trees", "max_depth", "max_size", "max_latency_ms")
_TERMS, _ROWS = "terms.json", "rows.npz"


@dataclass(frozen=True)
class Terms:
    """How a run searched and validated."""

    metric: str
    limits: dict[str, float | None]
    group: str | None
    latest_time: float | None  # Of its training rows, where it was validated in time order.
    training_share: float  # Of the table, behind each held-out prediction.
    recipe: str | None  # Equal for runs that differ only by seed; None for one cut short.

    @classmethod
    def of(cls, options: Options, table: TrainingTable, outcome: Outcome) -> "Terms":
        search = options.model_dump(mode="json", exclude={"seed", *TrackingOptions.model_fields})
        search["time_budget"] = options.seconds
        recipe = [version("flexemble"), table.fingerprint, search, repr(options.members)]
        digest = sha256(json.dumps(recipe).encode()).hexdigest()
        fold_rows = len(outcome.scored_rows) / max(len(outcome.best.fold_scores), 1)
        return cls(
            metric=outcome.metric.name,
            limits={name: getattr(options, name) for name in LIMITS},
            group=options.group,
            latest_time=None if table.times is None else float(table.times.max()),
            training_share=1 - fold_rows / len(table.y),
            recipe=None if outcome.interrupted or options.resume else digest,
        )


@dataclass(frozen=True, eq=False)
class RowHashes:
    """Rows as one model sees them.

    They hash that model's own encoding. So a later table can be checked against them whatever
    columns it has gained, and however its own model reads it.
    """

    inputs: np.ndarray  # Of the encoded features.
    whole: np.ndarray  # Of those, the target, the group and the time.
    groups: np.ndarray  # Empty without groups.

    @classmethod
    def of(cls, features: np.ndarray, table: TrainingTable, rows: Any = slice(None)) -> "RowHashes":
        """Hash the table's `rows`, of which `features` is the encoding."""
        inputs = np.zeros(len(features), np.uint64)
        for start in range(0, len(features), step := 1 + 2**22 // features.shape[1]):
            # Equal values must have equal bits: one NaN, and no negative zero.
            part = np.nan_to_num(features[start : start + step] + 0, nan=np.inf)
            inputs[start : start + step] = _hash(pd.DataFrame(part))
        rest = (table.y.astype(np.float64), table.group_hashes, table.times)
        columns = [inputs, *(column[rows] for column in rest if column is not None)]
        groups = np.empty(0, np.uint64) if table.group_hashes is None else table.group_hashes[rows]
        return cls(inputs, _hash(pd.DataFrame(dict(enumerate(columns)))), np.unique(groups))


@dataclass(frozen=True, eq=False)
class Contender:
    """A model, the rows it was trained on, and its predictions for some, made without them."""

    model: Model
    terms: Terms
    rows: RowHashes
    scored_rows: np.ndarray
    held_out: np.ndarray


def save_evidence(folder: Path, terms: Terms, rows: RowHashes, outcome: Outcome) -> None:
    write_document(folder / _TERMS, asdict(terms))
    np.savez(folder / _ROWS, scored=outcome.scored_rows, **vars(rows))
    for candidate in outcome.candidates:
        np.save(folder / f"{candidate.name}.npy", candidate.held_out)


def evidence_files(candidate: str) -> tuple[str, ...]:
    return _TERMS, _ROWS, f"{candidate}.npy"


def load_contender(folder: Path, candidate: str, model: Model) -> Contender:
    terms = Terms(**read_document(folder / _TERMS))
    with np.load(folder / _ROWS) as stored:
        rows = RowHashes(stored["inputs"], stored["whole"], stored["groups"])
        return Contender(model, terms, rows, stored["scored"], np.load(folder / f"{candidate}.npy"))


def _hash(frame: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()
