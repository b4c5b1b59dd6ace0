"""Workers on a Dask cluster."""

from typing import Any

from ..errors import UserError
from ..problem.problem import Problem
from .clock import Deadline
from .workers import STARTING_TIMEOUT, Job, JobError, Workers

POLL_SECONDS = 0.5


class DaskWorkers(Workers):
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise UserError("A scheduler needs Dask: install flexemble's `dask` extra.") from error
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
        self._problem: Any = None
        self._running: set[Any] = set()
        self._overrunning: list[Any] = []
        threads = list(self._client.nthreads().values())
        if set(threads) != {1}:
            self._client.close()
            # Trials in one process would share, and overwrite, its cached fold matrices.
            raise UserError(
                f"The cluster at {address} needs workers with one thread each: "
                "start them with `dask worker ADDRESS --nworkers CORES --nthreads 1`."
            )
        super().__init__(len(threads))

    def share(self, problem: Problem) -> None:
        # A task, unlike scattered data, can be made again if every worker holding it is lost.
        self._problem = self._client.submit(_unpack, _Parcel(problem), pure=False)
        self._client.submit(bool, self._problem).result()  # Only what exists can be replicated.
        self._client.replicate([self._problem])

    def _run(self, job: Job, timeout: float, uses_gpu: bool) -> Any:
        from distributed import Event

        started = Event(client=self._client)
        future = self._client.submit(_announce, started, job, self._problem, pure=False)
        self._running.add(future)
        try:
            self._await_start(started, future)
            return future.result(timeout)
        except TimeoutError as error:
            # Dask cannot stop it. While we hold it, the scheduler knows that its worker is busy.
            self._overrunning.append(future)
            raise JobError(f"it was given up after {timeout:.0f} s") from error
        except Exception as error:
            future.cancel()
            raise JobError(f"{type(error).__name__}: {error}") from error
        finally:
            self._running.discard(future)

    def _await_start(self, started: Any, future: Any) -> None:
        """Time in the queue, behind another job that overruns, is not this job's."""
        patience = Deadline(STARTING_TIMEOUT)
        while not (future.done() or started.wait(POLL_SECONDS)):
            if patience.has_passed():
                raise JobError(f"no worker was free for {STARTING_TIMEOUT} s")
        started.clear()

    def abandon(self) -> None:
        self._client.cancel(list(self._running))

    def close(self) -> None:
        super().close()
        self._client.close()


class _Parcel:
    """Hides a dataclass from Dask, which would take it apart field by field."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def _announce(started: Any, job: Job, problem: Problem) -> Any:
    started.set()
    return job(problem)


def _unpack(parcel: _Parcel) -> Problem:
    return parcel.problem
