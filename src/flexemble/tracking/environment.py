"""Settings that MLflow takes only from environment variables, set while we call it."""

import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

_DEFAULTS = {
    # Read when MLflow is imported, and again at each call.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # MLflow's own defaults retry an absent server for four minutes, and print to standard output.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}

_lock = threading.Lock()
_open_blocks = 0
_added: set[str] = set()


@contextmanager
def mlflow_defaults() -> Iterator[None]:
    """Set the variables that the user has not. Enter it before importing mlflow.

    Threads share the environment, so the variables go only when the last open block ends.
    """
    global _open_blocks
    if "ipykernel" in sys.modules and "tqdm.auto" not in sys.modules:
        # MLflow imports it for bars that we turn off, and it warns if ipywidgets is missing.
        with warnings.catch_warnings(action="ignore"):
            import_module("tqdm.auto")
    with _lock:
        _open_blocks += 1
        for name in _DEFAULTS.keys() - os.environ.keys():
            os.environ[name] = _DEFAULTS[name]
            _added.add(name)
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            if _open_blocks == 0:
                _remove_added()


def _remove_added() -> None:
    for name in _added:
        if os.environ.get(name) == _DEFAULTS[name]:  # Otherwise the user has set it since.
            del os.environ[name]
    _added.clear()
