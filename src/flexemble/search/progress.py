"""The progress bar, on standard error."""

from typing import Self

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..problem.problem import Problem
from .budget import Budget
from .clock import Deadline
from .trial import Trial

LOG_EVERY_SECONDS = 10


class Progress:
    """A live bar in a terminal or notebook, and a line now and then in a log."""

    def __init__(self, problem: Problem, budget: Budget, show: bool) -> None:
        self._problem = problem
        self._budget = budget
        self._console = Console(stderr=True, quiet=not show, soft_wrap=True)
        self._live = Live(console=self._console, transient=True)
        self._is_interactive = show and (self._console.is_terminal or self._console.is_jupyter)
        self._next_line = Deadline(0)
        self._count = 0
        self._best_loss = np.inf
        self._doing = "Searching"

    def __enter__(self) -> Self:
        if self._is_interactive:
            self._live.update(self)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def add(self, trial: Trial) -> None:
        self._count += 1
        if trial.status == "complete":
            self._best_loss = min(self._best_loss, trial.loss)
        if trial.error:
            reason = trial.error.splitlines()[0][:200]
            self._console.print(Text(f"Skipped trial {trial.number} ({trial.family}): {reason}"))
        if not self._is_interactive and self._next_line.has_passed():
            self._next_line = Deadline(LOG_EVERY_SECONDS)
            self._console.print(self._status())

    def finishing(self) -> None:
        self._doing = "Fitting the best on all rows"
        if not self._is_interactive:
            self._console.print(self._status())

    def _status(self) -> Text:
        text = f"{self._doing}: {self._budget.elapsed:.0f} s, {self._count} trials"
        if self._best_loss < np.inf:
            score = self._problem.score(self._best_loss)
            text += f", best trial's {self._problem.metric.name} {score:.5g}"
        return Text(text)

    def __rich__(self) -> Table:
        budget = self._budget
        done = self._count if budget.trials else budget.elapsed
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(budget.trials or budget.seconds, done, width=20), self._status())
        return line
