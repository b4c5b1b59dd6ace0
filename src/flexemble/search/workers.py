"""Where jobs run. A job is a picklable function of the shared problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..problem.problem import Problem

type Job = Callable[[Problem], Any]
STARTING_TIMEOUT = 600  # For a worker to import its libraries and receive the rows.


class JobError(Exception):
    """A job raised, crashed or ran out of time."""


class WorkerDiedError(JobError):
    """The job may be sound: the system kills a process when memory runs out."""


class Workers(ABC):
    """Runs `count` jobs at a time, each on one core."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._threads = ThreadPoolExecutor(count)

    def submit(self, job: Job, timeout: float, uses_gpu: bool = False) -> Future:
        """The future holds the job's result or a JobError. The timeout runs from its start.

        Before a problem is shared, the job is given None.
        """
        return self._threads.submit(self._run, job, timeout, uses_gpu)

    @abstractmethod
    def share(self, problem: Problem) -> None:
        """Make this the problem of later jobs, and wait until the workers have it."""

    @abstractmethod
    def _run(self, job: Job, timeout: float, uses_gpu: bool) -> Any: ...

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
        self._problem: Any = None

    def share(self, problem: Problem) -> None:
        self._problem = problem

    def _run(self, job: Job, timeout: float, uses_gpu: bool) -> Any:
        try:
            return job(self._problem)
        except Exception as error:
            raise JobError(f"{type(error).__name__}: {error}") from error
