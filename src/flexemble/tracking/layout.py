"""How a search's outcome is laid out as runs, params, metrics and tables. See docs/mlflow.md."""

import json
import math
import platform
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from ..options import Options
from ..selection.records import Candidate, Outcome, TrialRecord
from ..tables import TrainingTable
from . import keys
from .resuming import python_objects, storable
from .workfolder import WorkFolder, write_document

_TREES_AS_PARAMS = 10
_SCHEDULE_POINTS = 50  # Each costs a database row; the table has every tree.
_LIBRARIES = (
    *("flexemble", "mlflow", "numpy", "pandas", "scikit-learn", "scipy"),
    *("xgboost", "lightgbm", "catboost", "hyperopt", "onnxruntime"),
)
Point = tuple[str, float, int]  # A metric's key, value and step.


@dataclass
class RunBatch:
    """What one run is to be given, in one batch."""

    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: list[Point] = field(default_factory=list)

    def measure(self, key: str, values: Iterable[tuple[int, float | None]]) -> None:
        """Add (step, value) pairs. MLflow would store infinity as a number that can win a sort."""
        finite = ((s, v) for s, v in values if v is not None and math.isfinite(v))
        self.metrics += [(key, float(value), int(step)) for step, value in finite]

    @property
    def values(self) -> dict[str, float]:
        """Each metric's last value."""
        return {key: value for key, value, _ in self.metrics}

    def attach(self, folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
        """Write tables as `mlflow.log_table` would, without its three requests for each."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            table.to_json(folder / f"{name}.json", orient="split", index=False, double_precision=15)
        listed = [{"path": f"{name}.json", "type": "table"} for name in tables]
        self.tags["mlflow.loggedArtifacts"] = json.dumps(listed)


def opening_batch(options: Options, table: TrainingTable) -> RunBatch:
    """Enough to repeat the run."""
    given = {"method": options.method, "seed": options.seed, **storable(options)}
    given |= python_objects(options)
    given |= {"task": table.target.task, "rows": len(table.y)}
    if options.seconds:
        given["time_budget"] = options.seconds
    tags = {keys.NAME: str(options.name), keys.DATA: table.fingerprint}
    tags["version.python"] = platform.python_version()
    for library in _LIBRARIES:
        try:
            tags[f"version.{library}"] = version(library)
        except PackageNotFoundError:
            continue  # Installed under another name, such as xgboost-cpu.
    return RunBatch({key: str(value) for key, value in given.items()}, tags)


def trial_points(trials: Iterable[TrialRecord]) -> list[Point]:
    batch = RunBatch()
    batch.measure(keys.TRIAL_SCORE, ((trial.number, trial.score) for trial in trials))
    return batch.metrics


def save_candidates(folder: Path, outcome: Outcome) -> None:
    """One folder, so shared members are stored once. It loads as the winner."""
    outcome.best.model.save(folder)
    for candidate in outcome.candidates:
        candidate.model.save(folder, manifest=f"{candidate.name}.json")
    if curves := {each.name: asdict(each.curve) for each in outcome.candidates if each.curve}:
        write_document(folder / keys.CURVES, {"curves": curves})


def save_options(folder: Path, options: Options) -> None:
    """As a file that `--config` reads, to repeat the run."""
    text = yaml.safe_dump(storable(options), allow_unicode=True)
    (folder / "options.yaml").write_text(text, encoding="utf-8")


def save_results(
    work: WorkFolder,
    options: Options,
    table: TrainingTable,
    outcome: Outcome,
    test_scores: Mapping[str, float],
    tables: Mapping[str, pd.DataFrame],
    progress: Iterable[tuple[float, float]],
) -> None:
    """Complete the work folder, so that publishing it needs nothing else."""
    shared = {keys.METRIC: outcome.metric.name, keys.DATA: table.fingerprint}
    children = {}
    for candidate in outcome.candidates:
        child = _candidate_batch(candidate, work.child_artifacts / candidate.name)
        child.metrics[:0] = _scores(candidate, test_scores)  # The UI plots the first one logged.
        child.measure(keys.GAP, [(0, outcome.gap_percent(candidate))])
        child.tags |= shared | {keys.WINNER: str(candidate is outcome.best).lower()}
        children[candidate.name] = asdict(child)

    parent = RunBatch(metrics=_scores(outcome.best, test_scores) + trial_points(outcome.trials))
    parent.tags = shared | {
        keys.CANDIDATE: outcome.best.name,
        keys.INTERRUPTED: str(outcome.interrupted).lower(),
        keys.WINNING_RULE: outcome.winning_rule,
        keys.HIGHER_IS_BETTER: str(outcome.metric.higher_is_better).lower(),
        "flexemble.validation": outcome.validation,
    }
    parent.measure("baseline_score", [(0, outcome.baseline_score)])
    parent.measure("trials", [(0, len(outcome.trials))])
    by_second = {math.ceil(seconds): score for seconds, score in progress}
    parent.measure("search/best_score_by_second", by_second.items())
    parent.attach(work.artifacts, {**tables, "trials": _records(outcome.trials)})

    save_options(work.artifacts, options)
    results = {"parent": vars(parent), "children": children, "promote": options.promote}
    results["warnings"] = list(outcome.notes)
    write_document(work.results, results)


def _scores(candidate: Candidate, test_scores: Mapping[str, float]) -> list[Point]:
    batch = RunBatch()
    for key, value in {
        "score": candidate.score,
        "standard_error": candidate.standard_error,
        "cv_score": candidate.cv_score,
        "test_score": test_scores.get(candidate.name),
        "splits": candidate.splits,
        "size_bytes": candidate.size,
        "latency_ms": candidate.latency_ms,
    }.items():
        batch.measure(key, [(0, value)])
    return batch.metrics


def _candidate_batch(candidate: Candidate, folder: Path) -> RunBatch:
    # MLflow's parallel coordinates start from the first three params by name: these three.
    heaviest = max(candidate.members, key=lambda member: member.weight).family
    batch = RunBatch(
        {"candidate": candidate.name, "heaviest": heaviest, "members": str(len(candidate.members))},
        {keys.ROLE: "candidate", keys.CANDIDATE: candidate.name},
    )
    batch.params["within_limits"] = str(candidate.within_limits)
    # No slash in these keys: it would make a section of charts, perhaps above the score's.
    batch.measure("fold_score", enumerate(candidate.fold_scores, 1))
    batch.measure("weight", enumerate((m.weight for m in candidate.members), 1))
    for family in {member.family for member in candidate.members}:
        weight = sum(member.weight for member in candidate.members if member.family == family)
        batch.params[f"weight.{_key(family)}"] = f"{weight:.4f}"
    tables = {"members": _records(candidate.members)}
    if candidate.schedule is not None:
        schedule = candidate.schedule.drop(columns="tree", errors="ignore")
        schedule = schedule.set_axis(pd.RangeIndex(1, len(schedule) + 1, name="tree"))
        tables["schedule"] = schedule.reset_index()
        _add_schedule(batch, schedule)
    batch.attach(folder, tables)
    return batch


def _add_schedule(batch: RunBatch, schedule: pd.DataFrame) -> None:
    trees = len(schedule)
    batch.params["trees"] = str(trees)
    for name, values in schedule.select_dtypes("number").items():
        points = 2 if trees > _SCHEDULE_POINTS and values.nunique() == 1 else _SCHEDULE_POINTS
        steps = np.unique(np.linspace(1, trees, points).round().astype(int))
        batch.measure(f"tree.{name}", values.loc[steps].items())
        if trees <= _TREES_AS_PARAMS:
            batch.params |= {f"tree_{tree:02}.{name}": f"{v:.6g}" for tree, v in values.items()}


def _records(records: Iterable[Any]) -> pd.DataFrame:
    """Dataclasses as rows, with nested values as JSON text, which the UI's table can show."""
    return pd.DataFrame(
        {k: json.dumps(v) if isinstance(v, dict | tuple) else v for k, v in vars(record).items()}
        for record in records
    )


def _key(text: str) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in text)[:200]
