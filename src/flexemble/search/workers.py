"""Where jobs run. A job is a picklable function of the shared problem."""

import os
import pickle
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import cloudpickle
import joblib

if TYPE_CHECKING:
    from ..problem.problem import Problem

Job = Callable[["Problem"], Any]
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class JobError(Exception):
    """A job raised, crashed or ran out of time."""


class Workers(ABC):
    """Runs `count` jobs at a time, each on one core."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._threads = ThreadPoolExecutor(count)

    def submit(self, job: Job, timeout: float) -> Future:
        """The future holds the job's result or a JobError. The timeout runs from its start."""
        return self._threads.submit(self._run, job, timeout)

    @abstractmethod
    def share(self, problem: "Problem") -> None:
        """Make this the problem of later jobs, and wait until the workers have it."""

    @abstractmethod
    def _run(self, job: Job, timeout: float) -> Any: ...

    def keep(self, count: int) -> None:  # noqa: B027
        """Before the first job, give up all but this many of the workers that are ours to stop."""

    def abandon(self) -> None:  # noqa: B027
        """Stop the running jobs, where that is possible."""

    def drop(self, jobs: Iterable[Future]) -> None:
        """Give up on these jobs, and free their workers."""
        running = [job for job in jobs if not job.cancel()]
        self.abandon()
        wait(running)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.abandon()
        self._threads.shutdown()


class InlineWorker(Workers):
    """Runs jobs in this process: no start-up cost, and no defence against a hang or a crash."""

    def __init__(self) -> None:
        super().__init__(1)

    def share(self, problem: "Problem") -> None:
        self._problem = problem

    def _run(self, job: Job, timeout: float) -> Any:
        try:
            return job(self._problem)
        except Exception as error:
            raise JobError(f"{type(error).__name__}: {error}") from error


class ProcessWorkers(Workers):
    """Fresh interpreters. Forks can deadlock in OpenMP, and multiprocessing reruns the script."""

    def __init__(self, count: int, preload: Sequence[str] = ()) -> None:
        super().__init__(count)
        self._scratch = TemporaryDirectory(prefix="flexemble-", ignore_cleanup_errors=True)
        self._command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        self._command += [self._scratch.name, *preload]
        self._path = ""
        self._shared = 0
        self._closed = False
        self._lock = threading.Lock()
        self._busy: set[subprocess.Popen] = set()
        self._idle: SimpleQueue[subprocess.Popen] = SimpleQueue()
        for _ in range(count):
            self._idle.put(self._start())

    def _start(self) -> subprocess.Popen:
        paths = os.pathsep.join(path or str(Path.cwd()) for path in sys.path)
        return subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": paths},
            start_new_session=True,  # Ctrl-C is for the driver, which still needs its workers.
        )

    def keep(self, count: int) -> None:
        while self.count > count:
            _reap(self._idle.get())
            self.count -= 1
        self._threads = ThreadPoolExecutor(self.count)

    def share(self, problem: "Problem") -> None:
        self._shared += 1
        self._path = str(Path(self._scratch.name) / f"problem-{self._shared}")
        joblib.dump(problem, self._path)  # Workers map its arrays, and so share their memory.
        for ready in [self.submit(bool, 600) for _ in range(self.count)]:
            ready.result()

    def _run(self, job: Job, timeout: float) -> Any:
        request = (self._path, cloudpickle.dumps(job))
        with self._lock:
            if self._closed:
                raise JobError("the run has ended")
            process = self._idle.get()
            if process.poll() is not None:
                _reap(process)
                process = self._start()
            self._busy.add(process)
        try:
            if not hasattr(process, "ready"):  # Importing is no part of a job's time.
                _exchange(process, (self._path, pickle.dumps(bool)), 600)
                process.ready = True  # type: ignore[attr-defined]
            return _exchange(process, request, timeout)
        finally:
            with self._lock:
                self._busy.remove(process)
                self._idle.put(process)

    def abandon(self) -> None:
        with self._lock:
            for process in self._busy:
                process.kill()

    def close(self) -> None:
        self._closed = True
        super().close()
        while not self._idle.empty():
            _reap(self._idle.get())
        self._scratch.cleanup()


def _exchange(process: subprocess.Popen, request: tuple[str, bytes], timeout: float) -> Any:
    assert process.stdin and process.stdout
    alarm = threading.Timer(timeout, process.kill)
    alarm.daemon = True
    alarm.start()
    try:
        process.stdin.write(pickle.dumps(request))
        process.stdin.flush()
        result, error = pickle.load(process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError) as lost:
        process.kill()
        status = process.wait()
        if alarm.finished.wait(0.05):
            raise JobError(f"it was stopped after {timeout:.0f} s") from lost
        raise JobError(f"its worker died with status {status}") from lost
    finally:
        alarm.cancel()
    if error:
        raise JobError(error)
    return result


def _reap(process: subprocess.Popen) -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # Leaving closes its pipes and waits for it.
        pass
