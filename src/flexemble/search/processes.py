"""Workers that are processes on this machine."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import cloudpickle
import joblib

from .workers import STARTING_TIMEOUT, Job, JobError, WorkerDiedError, Workers

if TYPE_CHECKING:
    from ..problem.problem import Problem

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class ProcessWorkers(Workers):
    """Fresh interpreters. Forks can deadlock in OpenMP, and multiprocessing reruns the script.

    Only the first uses a GPU: each process that does holds hundreds of megabytes of it.
    """

    def __init__(self, count: int, preload: Sequence[str] = ()) -> None:
        super().__init__(count)
        self._scratch = TemporaryDirectory(prefix="flexemble-", ignore_cleanup_errors=True)
        command = [
            sys.executable,
            "-P",
            "-m",
            f"{__package__}.worker",
            self._scratch.name,
            *preload,
        ]
        self._processes = [_Process(command) for _ in range(count)]
        self._busy: set[_Process] = set()
        self._changed = threading.Condition()
        self._problem_path = ""
        self._problems_shared = 0
        self._is_closed = False

    def keep(self, count: int) -> None:
        while len(self._processes) > count:
            self._processes.pop().close()
        self.count = len(self._processes)
        self._threads = ThreadPoolExecutor(self.count)

    def share(self, problem: Problem) -> None:
        self._problems_shared += 1
        path = str(Path(self._scratch.name) / f"problem-{self._problems_shared}")
        joblib.dump(problem, path)  # Workers map its arrays, and so share their memory.
        self._problem_path = path
        for ready in [self.submit(bool, STARTING_TIMEOUT) for _ in range(self.count)]:
            ready.result()

    def _run(self, job: Job, timeout: float, uses_gpu: bool) -> Any:
        request = cloudpickle.dumps(job)
        suitable = self._processes[:1] if uses_gpu else self._processes
        with self._changed:
            self._changed.wait_for(lambda: not self._busy.issuperset(suitable))
            if self._is_closed:
                raise JobError("the run has ended")
            idle = [each for each in reversed(suitable) if each not in self._busy]
            for each in idle:
                each.restart_if_dead()
            process = max(idle, key=lambda each: each.has_started)  # A new one is still importing.
            self._busy.add(process)
        try:
            return process.run(self._problem_path, request, timeout)
        finally:
            with self._changed:
                self._busy.remove(process)
                self._changed.notify_all()

    def abandon(self) -> None:
        with self._changed:
            for process in self._busy:
                process.kill()

    def close(self) -> None:
        self._is_closed = True
        super().close()
        for process in self._processes:
            process.close()
        self._scratch.cleanup()


class _Process:
    """One worker, and the pipes to it."""

    def __init__(self, command: list[str]) -> None:
        self._command = command
        self.has_started = False
        self._start()

    def restart_if_dead(self) -> None:
        if self._process.poll() is not None:
            self.close()
            self.has_started = False
            self._start()

    def run(self, problem_path: str, job: bytes, timeout: float) -> Any:
        if not self.has_started:  # Importing is no part of a job's time.
            self._exchange(problem_path, pickle.dumps(bool), STARTING_TIMEOUT)
            self.has_started = True
        return self._exchange(problem_path, job, timeout)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._process:  # Leaving closes its pipes and waits for it.
            pass

    def _start(self) -> None:
        paths = os.pathsep.join(path or str(Path.cwd()) for path in sys.path)
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": paths},
            start_new_session=True,  # Ctrl-C is for the driver, which still needs its workers.
        )

    def _exchange(self, problem_path: str, job: bytes, timeout: float) -> Any:
        process = self._process
        assert process.stdin and process.stdout
        alarm = threading.Timer(min(timeout, threading.TIMEOUT_MAX), process.kill)
        alarm.daemon = True
        alarm.start()
        try:
            process.stdin.write(pickle.dumps((problem_path, job)))
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as lost:
            process.kill()
            status = process.wait()
            if alarm.finished.wait(0.05):
                raise JobError(f"it was stopped after {timeout:.0f} s") from lost
            raise WorkerDiedError(f"its worker died with status {status}") from lost
        finally:
            alarm.cancel()
        if error:
            raise JobError(error)
        return result
