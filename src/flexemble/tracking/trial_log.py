"""Trial scores, sent in batches while the search runs, so that the UI shows its progress."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from mlflow import MlflowClient
from mlflow.entities import Run

from ..selection.records import TrialRecord
from .layout import RunBatch, trial_points
from .runs import log_batch

_FIRST_SECONDS, _LONGEST_SECONDS = 2, 30  # Between batches; each wait doubles the last.


@contextmanager
def live_trial_log(client: MlflowClient, run: Run) -> Iterator[Callable[[TrialRecord], None]]:
    """Yields the function to call with each finished trial. It never waits for the store."""
    waiting: deque[TrialRecord] = deque()
    done = Event()

    def send() -> None:
        pause = _FIRST_SECONDS
        while not done.wait(pause):
            pause = min(2 * pause, _LONGEST_SECONDS) if waiting else pause
            trials = [waiting.popleft() for _ in range(len(waiting))]
            # An outage must not stop the search. Publishing sends whatever is missing.
            with suppress(Exception):
                log_batch(client, run, RunBatch(metrics=trial_points(trials)))

    sender = Thread(target=send, name="flexemble-trial-log", daemon=True)
    sender.start()
    try:
        yield waiting.append
    finally:
        done.set()
        sender.join(timeout=1)
