"""Stop a worker whose supervisor has died.

BentoML starts each worker in a session of its own. After `kill -9` of the supervisor, nothing
would tell the worker, which would keep the port and go on answering with a model that never moves.
"""

import logging
import os
import signal
import threading
import time

import psutil

_PID_VARIABLE = "FLEXEMBLE_SUPERVISOR_PID"
_POLL_SECONDS = 0.5
_log = logging.getLogger(__name__)


class Supervisor:
    """A worker's view of the process that started it."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self.died = False

    @staticmethod
    def announce() -> None:
        """Name this process as the supervisor of the workers that it starts from now on."""
        os.environ[_PID_VARIABLE] = str(os.getpid())

    @classmethod
    def find(cls) -> Supervisor | None:
        """None unless this process is a worker: the service may also run in a user's program."""
        pid = os.environ.get(_PID_VARIABLE)
        if pid is None or int(pid) == os.getpid():
            return None
        return cls(int(pid))

    def watch(self) -> None:
        """When the supervisor dies, stop this process as the supervisor would have."""
        threading.Thread(target=self._watch, name="supervisor-watcher", daemon=True).start()

    def _watch(self) -> None:
        try:
            process = psutil.Process(self._pid)
            # A killed process stays a zombie until its own parent asks how it ended.
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_SECONDS)
        except psutil.NoSuchProcess:
            pass
        self.died = True
        _log.warning("The server's supervisor has died, so this worker stops.")
        signal.raise_signal(signal.SIGTERM)
