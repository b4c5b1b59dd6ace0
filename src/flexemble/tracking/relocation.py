"""Making a SQLite store follow its project folder when that is moved or copied.

MLflow records where each experiment, run and model keeps its files as an absolute path, and has
no call to change one. So these are corrected in the database itself.
"""

import os
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

_ROOT_NAME = "mlruns"
_LOCATION_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
_LOCK_SECONDS = 20  # As long as MLflow waits for another writer.


def follow_move(database: Path) -> None:
    """Point the store at its files where they are now. A read-only store is left as it is."""
    moves = find_moves(database)
    if not moves:
        return
    try:
        with closing(sqlite3.connect(database, timeout=_LOCK_SECONDS)) as store, store:
            store.create_function("moved", 1, moves.get)
            for table, column in _LOCATION_COLUMNS:
                store.execute(
                    f"UPDATE {table} SET {column} = moved({column}) "
                    f"WHERE moved({column}) IS NOT NULL"
                )
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_READONLY"):
            raise


def find_moves(database: Path) -> dict[str, str]:
    """The recorded locations that are out of date, each with what it should be."""
    moves = {}
    for recorded_root, parts in _locations_by_root(database).items():
        if not is_local_uri(recorded_root, is_tracking_or_registry_uri=False):
            continue
        old = Path(local_file_uri_to_path(recorded_root))
        new = _new_root(database, old, parts)
        if new is None:
            continue
        for part in parts:
            left_behind = _exists(old / part) and not _exists(new / part)
            # An experiment's location only says where its next runs will write.
            if _is_experiment(part) or not left_behind:
                moves[f"{recorded_root}/{part}"] = (new / part).as_uri()
    return moves


def _locations_by_root(database: Path) -> dict[str, set[str]]:
    """Each `mlruns` folder that the store mentions, with the parts of it that it mentions."""
    roots = defaultdict(set)
    every_location = " UNION ".join(
        f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL"
        for table, column in _LOCATION_COLUMNS
    )
    for location in _select(database, every_location):
        project, found, part = str(location).rpartition(f"/{_ROOT_NAME}/")
        if found:
            roots[f"{project}/{_ROOT_NAME}"].add(part)
    return roots


def _new_root(database: Path, old: Path, parts: set[str]) -> Path | None:
    """Where `old` has gone, or None. A store may well keep its files far from its database."""
    beside = database.with_name(_ROOT_NAME)
    if _same(old, beside):
        return None
    # Runs and models have random IDs, so a folder named after one proves where the files went.
    unique_parts = [part for part in parts if not _is_experiment(part)]
    for folder in database.parents:  # The database may be in a subfolder of the project.
        root = folder / _ROOT_NAME
        if _exists(root) and any(_exists(root / part) for part in unique_parts):
            if not _same(old, root):
                return root
            break
    # A store can also be moved before it has any files, or be copied without them.
    has_finished_runs = _select(database, "SELECT 1 FROM runs WHERE status = 'FINISHED' LIMIT 1")
    moved_while_empty = not has_finished_runs and not _exists(old.parent)
    if moved_while_empty or _is_copy(database, old.with_name(database.name)):
        return beside
    return None


def _is_copy(database: Path, original: Path) -> bool:
    """Whether these are two files of a store that was created once, to the millisecond."""
    if not _exists(original) or _same(database, original):
        return False
    created = "SELECT min(creation_time) FROM experiments"
    return _select(database, created) == _select(original, created)


def _select(database: Path, query: str) -> list[object]:
    """One column. Empty for a database that is damaged or too old, which MLflow will report."""
    try:
        with closing(sqlite3.connect(database, timeout=_LOCK_SECONDS)) as store:
            return [value for (value,) in store.execute(query)]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return []


def _is_experiment(part: str) -> bool:
    return "/" not in part


def _exists(path: Path) -> bool:
    """Unlike `Path.exists`, it raises nothing for a place that is now another user's."""
    return os.path.exists(path)  # noqa: PTH110


def _same(one: Path, other: Path) -> bool:
    return one == other or (_exists(one) and _exists(other) and one.samefile(other))
