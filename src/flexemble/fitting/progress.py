"""The progress bar, on standard error."""

from time import monotonic
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..options import SearchOptions
from ..problem.problem import Problem
from ..search.trial import Trial

LOG_EVERY_SECONDS = 10


class Progress:
    """A live bar in a terminal or notebook, and a line now and then in a log."""

    def __init__(
        self, problem: Problem, options: SearchOptions, started: float, show: bool
    ) -> None:
        self._problem, self._options, self._started = problem, options, started
        self._console = Console(stderr=True, quiet=not show, soft_wrap=True)
        self._live = Live(console=self._console, transient=True)
        self._interactive = show and (self._console.is_terminal or self._console.is_jupyter)
        self._count, self._best, self._logged = 0, float("inf"), 0.0
        self._doing = "Searching"

    def __enter__(self) -> Self:
        if self._interactive:
            self._live.update(self)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def add(self, trial: Trial) -> None:
        self._count += 1
        if trial.status == "complete":
            self._best = min(self._best, trial.loss)
        if trial.error:
            reason = trial.error.splitlines()[0][:200]
            self._console.print(
                Text(f"Skipped trial {trial.number} ({trial.recipe.family}): {reason}")
            )
        if not self._interactive and monotonic() - self._logged > LOG_EVERY_SECONDS:
            self._logged = monotonic()
            self._console.print(self._status())

    def finishing(self) -> None:
        self._doing = "Fitting the best on all rows"
        if not self._interactive:
            self._console.print(self._status())

    def _status(self) -> Text:
        text = f"{self._doing}: {monotonic() - self._started:.0f} s, {self._count} trials"
        if self._best < float("inf"):
            text += (
                f", best trial's {self._problem.metric.name} {self._problem.score(self._best):.5g}"
            )
        return Text(text)

    def __rich__(self) -> Table:
        options = self._options
        done = self._count if options.trials else monotonic() - self._started
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(options.trials or options.seconds, done, width=20), self._status())
        return line
