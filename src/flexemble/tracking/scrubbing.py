"""Rewriting the evidence of format 1 runs, from which their training targets can be computed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from . import artifacts, keys
from .evidence import ROWS_FILE, rewrite_format_1
from .store import cause_of, connect
from .versions import every
from .workfolder import WorkFolder

# ValueError includes UserError. The last two are what a damaged file raises.
_FAILURES = (ValueError, OSError, MlflowException, BadZipFile, EOFError)


@dataclass
class ScrubReport:
    rewritten: set[str] = field(default_factory=set)  # IDs of runs.
    failures: list[str] = field(default_factory=list)


def scrub() -> ScrubReport:
    """Rewrite it in this machine's unfinished runs and in the store. One failure stops no other."""
    report = ScrubReport()
    for work in WorkFolder.all():
        try:
            if rewrite_format_1(work.artifacts / keys.EVIDENCE):
                report.rewritten.add(work.run_id)
        except _FAILURES as error:
            report.failures.append(f"{work.path}: {cause_of(error)}.")
    with connect() as client:
        for run in _training_runs(client):
            try:
                if _scrub_run(client, run.info.run_id):
                    report.rewritten.add(run.info.run_id)
            except _FAILURES as error:
                report.failures.append(f"Run {run.info.run_id}: {cause_of(error)}.")
    return report


def _training_runs(client: MlflowClient) -> Iterator[Run]:
    """Deleted ones too: MLflow only hides them, and keeps their files."""
    for experiment in every(client.search_experiments, view_type=ViewType.ALL):
        yield from every(
            client.search_runs,
            experiment_ids=[experiment.experiment_id],
            filter_string=f"tags.`{keys.ROLE}` = 'training'",
            run_view_type=ViewType.ALL,
        )


def _scrub_run(client: MlflowClient, run_id: str) -> bool:
    paths = artifacts.list_paths(client, run_id, keys.EVIDENCE)
    if not paths:
        return False
    with TemporaryDirectory() as scratch:
        evidence = artifacts.download(client, run_id, keys.EVIDENCE, scratch)
        if not rewrite_format_1(evidence):
            return False
        files = artifacts.run_files(client, run_id)
        with artifacts.writing_artifacts(files.artifact_uri):
            files.log_artifact(str(evidence / ROWS_FILE), keys.EVIDENCE)
            for path in paths:
                if not Path(scratch, path).exists():
                    files.delete_artifacts(path)
    return True
