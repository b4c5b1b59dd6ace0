"""The only place where training reads the time. Tests pass a clock of their own."""

from collections.abc import Callable, Iterable, Iterator
from time import monotonic

Clock = Callable[[], float]
LEAST_GROWTH = 1.05  # A smaller step is not worth the predictions that follow it.


class Stopwatch:
    def __init__(self, elapsed: float = 0.0, clock: Clock = monotonic) -> None:
        self.clock = clock
        self._started = clock() - elapsed

    @property
    def elapsed(self) -> float:
        return self.clock() - self._started


class Deadline:
    """A job's own time, counted from when a worker starts on it."""

    def __init__(self, seconds: float, clock: Clock = monotonic) -> None:
        self.seconds = seconds
        self._stopwatch = Stopwatch(clock=clock)

    @property
    def seconds_left(self) -> float:
        return self.seconds - self._stopwatch.elapsed

    def has_passed(self) -> bool:
        return self.seconds_left < 0

    def will_be_missed(self, share_done: float) -> bool:
        """If the work goes on at its pace so far."""
        return self._stopwatch.elapsed / share_done > self.seconds

    def affordable_rounds(self, checkpoints: Iterable[int], least: int = 0) -> Iterator[int]:
        """Yield the checkpoints while there is time, judged by how long the caller took so far.

        The first, and `least` rounds, are granted whatever the time. The last may be cut short.
        """
        grown = 0
        seconds_per_round = 0.0
        for wanted in checkpoints:
            rounds = wanted
            if grown:
                affordable = grown + self.seconds_left / max(seconds_per_round, 1e-9)
                rounds = int(min(wanted, max(affordable, least)))
            if rounds < wanted and rounds <= grown * LEAST_GROWTH:
                return
            started = self._stopwatch.elapsed
            yield rounds
            seconds_per_round = (self._stopwatch.elapsed - started) / (rounds - grown)
            grown = rounds
