"""Opening the MLflow store, and telling the user when that fails."""

import logging
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ..errors import UserError
from .disk import writing_to
from .environment import mlflow_defaults
from .relocation import follow_move


class StoreError(UserError):
    """The store could not be reached, or refused a request."""


@contextmanager
def connect(create: bool = False, relocate: bool = True) -> Iterator[MlflowClient]:
    """A client for the caller's store. Its failures inside the block become StoreError.

    `create` makes a SQLite store where there is none. `relocate` corrects one that has been moved,
    which a caller that touches no artifact can do without.
    """
    try:
        with mlflow_defaults(), _without_tracebacks(), ExitStack() as databases:
            for uri in dict.fromkeys([mlflow.get_tracking_uri(), mlflow.get_registry_uri()]):
                _check_driver(uri)
                if database := sqlite_path(uri):
                    databases.enter_context(writing_to(database.parent))
                    _require_sqlite(database, create)
                    if relocate:
                        follow_move(database)
            yield MlflowClient()
    except Exception as error:
        from requests import RequestException
        from sqlalchemy.exc import SQLAlchemyError

        if isinstance(error, OSError) and not isinstance(error, RequestException):
            raise StoreError(f"Cannot read or write a file for MLflow: {error}.") from error
        if not isinstance(
            error, MlflowException | SQLAlchemyError | sqlite3.Error | RequestException
        ):
            raise
        raise StoreError(
            f"Cannot use the MLflow store at {address()}: {cause_of(error)}. "
            "Check that it is up and that MLFLOW_TRACKING_URI names it."
        ) from error


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    """Leave the block quietly on an MLflow error with one of these codes."""
    try:
        yield
    except MlflowException as error:
        if error.error_code not in codes:
            raise


@contextmanager
def quietly() -> Iterator[None]:
    """Keep MLflow's remarks on routine steps out of our output."""
    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """MLflow logs a database's error with its traceback, and then raises it for us to report."""

    def has_no_traceback(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("mlflow.store.db.utils")
    logger.addFilter(has_no_traceback)
    try:
        yield
    finally:
        logger.removeFilter(has_no_traceback)


def address() -> str:
    """The tracking URI, fit to print."""
    return without_secrets(mlflow.get_tracking_uri())


def server_address() -> str | None:
    """The tracking server's URL, or None where the store is opened directly."""
    return address().rstrip("/") if address().startswith(("http://", "https://")) else None


def sqlite_path(uri: str) -> Path | None:
    """The database's file, or None for another kind of store."""
    if not uri.startswith("sqlite:///"):
        return None
    return Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()


def without_secrets(text: str) -> str:
    return re.sub(r"(?<=password=)[^&\s]+", "", re.sub(r"(?<=://)[^/\s]*@", "", text))


def cause_of(error: BaseException) -> str:
    """One line. For a network failure, the system's words, which each library wraps in more."""
    root = error
    while root.__context__ and not isinstance(root, UserError):
        root = root.__context__
    text = (isinstance(root, OSError) and root.strerror) or str(error)
    return without_secrets(text.strip().partition("\n")[0]).rstrip(".")


def _check_driver(uri: str) -> None:
    if not uri.startswith(("postgresql", "mysql", "mssql")) or "://" not in uri:
        return
    from sqlalchemy import make_url

    try:
        make_url(uri).get_dialect().import_dbapi()
    except ImportError as error:
        raise StoreError(
            f"The MLflow store at {without_secrets(uri)} needs a database driver: "
            f"{cause_of(error)}. Install it, or name one that you have, as in "
            "postgresql+psycopg2://."
        ) from error


def _require_sqlite(path: Path, create: bool) -> None:
    if path.exists():
        return
    if not create:
        raise StoreError(
            f"There is no MLflow store at {path}, so no model or run. Run this in the folder "
            "where you trained, or set MLFLOW_TRACKING_URI."
        )
    # MLflow builds a database in many steps. A second process that joins in, or a kill, leaves it
    # unusable, so it is built aside and appears whole.
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"), TemporaryDirectory(ignore_cleanup_errors=True) as aside:
        if not path.exists():
            built = Path(aside, "mlflow.db")
            with quietly(), writing_to(gettempdir()):
                MlflowClient(f"sqlite:///{built}").search_experiments()
            draft = Path(f"{path}.new")
            try:
                shutil.copy(built, draft)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
