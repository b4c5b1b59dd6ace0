"""How a server's supervisor tells its workers which model to serve.

Only the supervisor talks to the registry. It saves each version in a folder and then replaces a
small pointer file, which the workers watch.
"""

import json
import logging
import threading
from dataclasses import asdict, dataclass
from pathlib import Path

from ..runtime.model import Model
from .release import Release

WATCH_SECONDS = 0.2
_POINTER = "current.json"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedModel:
    folder: str
    name: str
    version: int | None = None

    def load(self) -> Release:
        return Release(Model.load(self.folder), self.name, self.version)

    def publish(self, shared: Path) -> None:
        draft = shared / f"{_POINTER}.draft"
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(shared / _POINTER)

    @classmethod
    def published(cls, shared: Path) -> SavedModel:
        return cls(**json.loads((shared / _POINTER).read_bytes()))


class Watcher:
    """Keeps `release` at the published model. A new one is warmed up before it takes over."""

    def __init__(self, shared: Path) -> None:
        self._shared = shared
        self._saved = SavedModel.published(shared)
        self.release = self._saved.load()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="model-watcher", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        pause = WATCH_SECONDS
        while not self._stopped.wait(pause):
            try:
                if (saved := SavedModel.published(self._shared)) != self._saved:
                    self.release = saved.load()
                    self._saved = saved
                pause = WATCH_SECONDS
            except Exception as error:
                _log.warning("Still serving %s: %s", self.release, error)
                pause = min(2 * pause, 30)
