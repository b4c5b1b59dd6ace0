"""What a run keeps so that a later one can be compared with it fairly, on another table."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..options import Options, TrackingOptions
from ..selection.records import Outcome
from ..selection.skill import Skill, skills_over_time
from ..tables import TrainingTable
from .known_rows import KnownRows, one_way
from .resuming import python_objects
from .workfolder import read_document, write_document

LIMITS = ("max_trees", "max_splits", "max_depth", "max_size", "max_latency_ms")
ROWS_FILE = "rows.npz"
_TERMS_FILE = "terms.json"
_HELD_OUT = "held_out."  # Followed by a candidate's name, it names an array in the rows file.


@dataclass(frozen=True)
class Terms:
    """How a run searched and validated."""

    metric: str
    limits: dict[str, float | None]
    group: str | None
    latest_time: float | None  # Of its training rows, where it was validated in time order.
    training_share: float  # Of the table, behind each held-out prediction.
    search_digest: str | None  # Equal for two runs only if nothing but the seed sets them apart.
    # Format 1 has neither of these.
    complete_trials: int | None = None
    skills: tuple[Skill, ...] = ()  # Of the winner's held-out predictions, the weakest first.
    splitter: str | None = None  # The user's own, if one made the folds.

    @classmethod
    def of(cls, options: Options, table: TrainingTable, outcome: Outcome) -> Terms:
        fold_rows = len(outcome.scored_rows) / max(len(outcome.best.fold_scores), 1)
        scored = outcome.scored_rows
        times = None if table.times is None else table.times[scored]
        central = outcome.best.model.target.central(outcome.best.held_out)
        return cls(
            metric=outcome.metric.name,
            limits={name: getattr(options, name) for name in LIMITS},
            group=options.group,
            latest_time=None if table.times is None else float(table.times.max()),
            training_share=1 - fold_rows / len(table.y),
            search_digest=_search_digest(options, table, outcome),
            complete_trials=outcome.complete_trials,
            skills=tuple(skills_over_time(table.y[scored], central, times)),
            splitter=python_objects(options).get("folds"),
        )


def save_evidence(folder: Path, terms: Terms, rows: KnownRows) -> None:
    write_document(folder / _TERMS_FILE, asdict(terms))
    _save_rows(folder, rows)


def load_evidence(folder: Path) -> tuple[Terms, KnownRows]:
    document = read_document(folder / _TERMS_FILE)
    if "recipe" in document:  # Format 1's name for it.
        document["search_digest"] = document.pop("recipe")
    document["skills"] = tuple(Skill(**skill) for skill in document.get("skills", ()))
    terms = Terms(**document)
    with np.load(folder / ROWS_FILE) as stored:
        if _is_format_1(stored):
            return terms, _format_1_rows(folder, stored, terms)
        held_out = {
            name.removeprefix(_HELD_OUT): stored[name]
            for name in stored
            if name.startswith(_HELD_OUT)
        }
        return terms, KnownRows(stored["digests"], stored["scored"], held_out)


def rewrite_format_1(folder: Path) -> bool:
    """Rewrite evidence of format 1, from which targets can be computed. True if there was any."""
    if not (folder / ROWS_FILE).is_file():
        return False
    with np.load(folder / ROWS_FILE) as stored:
        reveals_targets = _is_format_1(stored)
    if reveals_targets:
        _, rows = load_evidence(folder)
        _save_rows(folder, rows)
    in_fold_order = list(folder.glob("*.npy"))
    for path in in_fold_order:
        path.unlink()
    return reveals_targets or bool(in_fold_order)


def _search_digest(options: Options, table: TrainingTable, outcome: Outcome) -> str | None:
    """None where the machine had a say: the same options do less on a busy one."""
    timed = options.seconds is not None or options.max_latency_ms is not None
    lost_trials = any(trial.status == "failed" for trial in outcome.trials)
    if (
        timed
        or lost_trials
        or python_objects(options)
        or outcome.interrupted
        or options.resume
        or options.refit
    ):
        return None
    search = options.model_dump(mode="json", exclude={"seed", *TrackingOptions.model_fields})
    described = [version("flexemble"), table.fingerprint, search, repr(options.members)]
    return sha256(json.dumps(described).encode()).hexdigest()


def _save_rows(folder: Path, rows: KnownRows) -> None:
    """In one file, whole or not at all, so that digests never lie beside others' predictions."""
    held_out: dict[str, Any] = {_HELD_OUT + name: rows.held_out[name] for name in rows.held_out}
    draft = folder / f"draft-{ROWS_FILE}"
    np.savez(draft, digests=rows.digests, scored=rows.scored, **held_out)
    draft.replace(folder / ROWS_FILE)


def _is_format_1(stored: Mapping[str, np.ndarray]) -> bool:
    return "inputs" in stored


def _format_1_rows(folder: Path, stored: Mapping[str, np.ndarray], terms: Terms) -> KnownRows:
    """Format 1 has pandas' hashes in the table's order, and a file of predictions per candidate."""
    digests = one_way(stored["inputs"])
    scored_rows = stored["scored"]
    times = None
    if terms.latest_time is not None:
        # It has no times, but rows were scored period by period, and the earliest not at all.
        times = np.zeros(len(digests))
        times[scored_rows] = np.arange(1, len(scored_rows) + 1)
    held_out = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    return KnownRows.of(digests, times, scored_rows, held_out)
