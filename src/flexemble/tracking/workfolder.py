"""A run's folder on local disk: all that it would lose if it, or the tracking server, died."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..errors import UserError
from .disk import writing_to

FORMAT_VERSION = 2
KEPT_SEARCHES = 5  # Finished ones, to search longer from. Each can hold 256 MiB of predictions.


def write_document(path: Path, document: dict[str, Any]) -> None:
    """Write versioned JSON, whole or not at all."""
    draft = path.with_suffix(".draft")
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps({"format": FORMAT_VERSION, **document}), encoding="utf-8")
    draft.replace(path)


def read_document(path: Path) -> dict[str, Any]:
    document = json.loads(path.read_bytes())
    if document.pop("format") > FORMAT_VERSION:
        raise UserError(f"{path.name} was written by a newer flexemble. Upgrade to read it.")
    return document


def work_root() -> Path:
    """Not the current folder, which under `mlflow run` may be a temporary clone."""
    if home := os.environ.get("FLEXEMBLE_HOME"):
        return Path(home).expanduser().resolve() / "runs"
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "flexemble/runs")


def prepare_work_root() -> None:
    try:
        work_root().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot keep unfinished runs in {work_root()}: {error.strerror}. "
            "Set FLEXEMBLE_HOME to a folder that you can write to."
        ) from error


@dataclass(frozen=True)
class WorkFolder:
    """Exists from a run's start until MLflow holds all of it."""

    run_id: str
    is_finished: bool = False  # Then it holds only the search, and lies apart from the others.

    @classmethod
    def all(cls) -> list[WorkFolder]:
        return [cls(start.parent.name) for start in work_root().glob("*/start.json")]

    @property
    def path(self) -> Path:
        return work_root() / (f".finished/{self.run_id}" if self.is_finished else self.run_id)

    @property
    def start(self) -> Path:
        """The options and the data's fingerprint, for resuming."""
        return self.path / "start.json"

    @property
    def journal(self) -> Path:
        return self.path / "journal"

    @property
    def artifacts(self) -> Path:
        return self.path / "artifacts"

    @property
    def child_artifacts(self) -> Path:
        return self.path / "children"

    @property
    def results(self) -> Path:
        """What is to be logged. Written last, so it shows that the folder is complete."""
        return self.path / "results.json"

    @property
    def is_held(self) -> bool:
        try:
            with self.held():
                return False
        except UserError:
            return True

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes out. The system lets go of the lock if this one is killed."""
        lock = FileLock(self.path / "lock", timeout=0)
        try:
            with writing_to(self.path):
                self.path.mkdir(mode=0o700, exist_ok=True)
                lock.acquire()
        except Timeout:
            raise UserError(f"Run {self.run_id} is still going. Wait, or stop it.") from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def new_results(self) -> Iterator[WorkFolder]:
        """Yields a folder to write results in, which replace any earlier ones once complete."""
        draft = WorkFolder(f"{self.run_id}/draft")
        draft.remove()  # A killed process may have left one.
        try:
            with writing_to(self.path):
                yield draft
            self.results.unlink(missing_ok=True)
            for folder in (draft.artifacts, draft.child_artifacts):
                shutil.rmtree(self.path / folder.name, ignore_errors=True)
                folder.rename(self.path / folder.name)
            draft.results.rename(self.results)
        finally:
            draft.remove()

    def copy_search(self, source: WorkFolder) -> None:
        with writing_to(self.path):
            shutil.copytree(source.journal, self.journal)

    def keep_search(self) -> None:
        """Set the finished search aside, in place of the oldest that is kept."""
        kept = WorkFolder(self.run_id, is_finished=True)
        with suppress(OSError):  # The run is safe in MLflow, so a full disk must not fail it now.
            kept.path.mkdir(parents=True)
            self.journal.rename(kept.journal)
            self.start.rename(kept.start)
            by_age = sorted(kept.path.parent.iterdir(), key=lambda path: path.stat().st_mtime)
            for path in by_age[:-KEPT_SEARCHES]:
                shutil.rmtree(path)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
