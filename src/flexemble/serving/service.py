"""The BentoML service."""

import atexit
import csv
import gc
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bentoml
import click
from starlette.types import ASGIApp, Receive, Scope, Send

from ..errors import UserError
from .access import Access
from .app import Routes
from .control import confine_controls
from .handover import Watcher
from .limits import MAX_BODY_BYTES
from .metrics import Metrics
from .payloads import Question
from .supervisor import Supervisor

WORKERS_VARIABLE = "FLEXEMBLE_WORKERS"
# Set by the supervisor for its workers: the folder with the model pointer and the metrics.
_SHARED_VARIABLE = "FLEXEMBLE_SHARED_FOLDER"
# How long a large request's thread may keep the interpreter from the event loop. Default: 5 ms.
_SWITCH_SECONDS = 0.0002


def create_service(publish: Callable[[Path], None], **settings: Any) -> bentoml.Service:
    """`publish(folder)` runs once, before any worker, and must publish a `SavedModel` there."""
    host = "0.0.0.0" if "BENTOML_CONTAINERIZED" in os.environ else "127.0.0.1"
    started: list[Routes] = []
    supervisor = Supervisor.find()

    class Flexemble:
        """Predictions from a flexemble model."""

        @bentoml.on_deployment
        def prepare() -> None:
            command = click.get_current_context(silent=True)  # None unless `bentoml serve` runs us.
            try:
                Access.from_environment().check_address(
                    (command and command.params.get("host")) or host
                )
                confine_controls(_share(publish))
                Supervisor.announce()
            except UserError as error:
                if command:
                    raise click.UsageError(str(error)) from error
                raise

        def __init__(self) -> None:
            shared = Path(os.environ.get(_SHARED_VARIABLE) or _share(publish))
            self._watcher = Watcher(shared)
            metrics = Metrics(shared / "metrics")
            started[:] = [Routes(self._watcher, metrics, Access.from_environment())]

        @bentoml.on_startup
        def tune_interpreter(self) -> None:
            sys.setswitchinterval(_SWITCH_SECONDS)
            csv.field_size_limit(MAX_BODY_BYTES)
            # Otherwise every full collection walks all that was imported, and a request waits.
            gc.collect()
            gc.freeze()

        @bentoml.on_shutdown
        def stop_watching(self) -> None:
            self._watcher.stop()
            if (
                supervisor is not None and supervisor.died
            ):  # It cannot remove its copy of the model.
                shutil.rmtree(os.environ[_SHARED_VARIABLE], ignore_errors=True)

        # For BentoML's clients, which read this signature, and for calls within a process.
        @bentoml.api
        def predict(self, rows: list[dict[str, Any]], /) -> dict[str, Any]:
            return self._watcher.release.answer(Question(rows))

    class Service(bentoml.Service):
        def to_asgi(self, is_main: bool = True) -> ASGIApp:
            inner: Any = super().to_asgi(is_main)
            if supervisor is not None:
                from .connections import limit_connections  # Only workers need an HTTP server.

                limit_connections()
                supervisor.watch()

            async def app(scope: Scope, receive: Receive, send: Send) -> None:
                if scope["type"] == "http":
                    await started[0](scope, receive, send, inner)
                else:
                    await inner(scope, receive, send)

            return app

    return bentoml.service(
        service_class=Service,
        workers=_workers(),
        http={"host": host},
        metrics={"enabled": False},
        logging={"access": {"enabled": False}},
        **settings,
    )(Flexemble)


def _workers() -> int:
    text = os.environ.get(WORKERS_VARIABLE) or "1"
    if not text.isdecimal() or int(text) < 1:
        raise UserError(f"The number of workers must be 1 or more, not {text}.")
    return int(text)


def _share(publish: Callable[[Path], None]) -> Path:
    shared = Path(tempfile.mkdtemp(prefix="flexemble-server-"))
    atexit.register(shutil.rmtree, shared, ignore_errors=True)
    (shared / "metrics").mkdir()
    publish(shared)
    os.environ[_SHARED_VARIABLE] = str(shared)
    return shared
