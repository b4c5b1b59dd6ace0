"""The supervisor's side of serving: fetch a model from the registry, and follow its alias."""

import logging
import shutil
import tempfile
import threading
import time
from pathlib import Path

from .. import tracking
from ..errors import UserError
from .handover import SavedModel

POLL_SECONDS = 1.0
# A version that failed to load is fetched again, in case the fault was passing, but ever slower.
MAX_RETRY_SECONDS = 60.0
_log = logging.getLogger("bentoml.flexemble")  # BentoML shows news from its own loggers only.


def fetch(resolved: tracking.ResolvedModel, folder: Path) -> SavedModel:
    """Download a model, and prove that it predicts."""
    saved = SavedModel(
        str(tracking.download(resolved, folder).resolve()), resolved.name, resolved.version
    )
    try:
        saved.load()
    except UserError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise UserError(f"The model {resolved.uri} cannot predict: {error}") from error
    return saved


class Follower:
    def __init__(self, reference: str, shared: Path) -> None:
        self._shared = shared
        self._folders: list[Path] = []
        self._complaint = ""
        self._failed: tracking.ResolvedModel | None = None
        self._retry_at = 0.0
        self._retry_seconds = POLL_SECONDS
        self._serving = tracking.resolve(reference)
        self._publish(self._serving)

    def start(self) -> None:
        if alias_uri := self._serving.alias_uri:
            threading.Thread(
                target=self._follow, args=[alias_uri], name="alias-follower", daemon=True
            ).start()

    def _follow(self, alias_uri: str) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            self._check(alias_uri)

    def _check(self, alias_uri: str) -> None:
        """Publish the alias's version if it has moved. Whatever goes wrong, the old one stays."""
        try:
            resolved = tracking.resolve(alias_uri)
            if resolved == self._serving:
                self._complaint = ""
            elif resolved != self._failed or time.monotonic() >= self._retry_at:
                self._switch(resolved)
        except Exception as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                _log.warning("Still serving version %s. %s", self._serving.version, error)

    def _switch(self, resolved: tracking.ResolvedModel) -> None:
        try:
            self._publish(resolved)
        except Exception:
            again = resolved == self._failed
            self._retry_seconds = min(2 * self._retry_seconds, MAX_RETRY_SECONDS) if again else 2
            self._failed = resolved
            self._retry_at = time.monotonic() + self._retry_seconds
            raise
        self._serving = resolved
        self._failed = None

    def _publish(self, resolved: tracking.ResolvedModel) -> None:
        folder = Path(tempfile.mkdtemp(prefix="model-", dir=self._shared))
        try:
            fetch(resolved, folder).publish(self._shared)
        except BaseException:
            shutil.rmtree(folder)
            raise
        self._folders.append(folder)
        # The one before stays, as a worker may still be reading it.
        while len(self._folders) > 2:
            shutil.rmtree(self._folders.pop(0), ignore_errors=True)
        version = "" if resolved.version is None else f" version {resolved.version}"
        _log.info("Serving %s%s.", resolved.name, version)
