"""The progress bar, on standard error."""

from html import escape
from typing import Any, Self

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
REDRAW_CELL_SECONDS = 0.5


class Progress:
    """A live bar in a terminal or notebook, and a line now and then in a log."""

    def __init__(self, problem: Problem, budget: Budget, show: bool, searches: bool = True) -> None:
        self._problem = problem
        self._budget = budget
        self._console = Console(stderr=True, quiet=not show, soft_wrap=True)
        self._live = Live(console=self._console, transient=True)
        self._in_notebook = show and self._console.is_jupyter
        self._in_terminal = show and self._console.is_terminal and not self._in_notebook
        self._cell: Any = None
        self._next_line = Deadline(0)
        self._count = 0
        self._best_loss = np.inf
        self._doing = "Searching" if searches else "Scoring the members"

    def __enter__(self) -> Self:
        if self._in_terminal:
            self._live.update(self)
            self._live.start()
        elif self._in_notebook:  # There, rich's bar would need ipywidgets.
            from IPython.display import display

            self._cell = display(self._for_notebook(), raw=True, display_id=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._cell:
            self._cell.update({"text/html": ""}, raw=True)

    def add(self, trial: Trial) -> None:
        self._count += 1
        if trial.status == "complete":
            self._best_loss = min(self._best_loss, trial.loss)
        if trial.error:
            reason = trial.error.splitlines()[0][:200]
            self._console.print(Text(f"Skipped trial {trial.number} ({trial.family}): {reason}"))
        if self._next_line.has_passed():
            self._next_line = Deadline(REDRAW_CELL_SECONDS if self._cell else LOG_EVERY_SECONDS)
            self._show()

    def finishing(self) -> None:
        self._doing = "Fitting the best on all rows"
        self._show()

    def _show(self) -> None:
        """A terminal's bar redraws itself."""
        if self._cell:
            self._cell.update(self._for_notebook(), raw=True)
        elif not self._in_terminal:
            self._console.print(self._status())

    def _share_done(self) -> float:
        budget = self._budget
        return (
            self._count / budget.trials if budget.trials else budget.elapsed / (budget.seconds or 1)
        )

    def _for_notebook(self) -> dict[str, str]:
        status = self._status().plain
        bar = f'<progress value="{self._share_done():.3f}"></progress>'
        return {"text/html": f"{bar} {escape(status)}", "text/plain": status}

    def _status(self) -> Text:
        trials = "1 trial" if self._count == 1 else f"{self._count} trials"
        text = f"{self._doing}: {self._budget.elapsed:.0f} s, {trials}"
        if self._best_loss < np.inf:
            score = self._problem.score(self._best_loss)
            text += f", best trial's {self._problem.metric.name} {score:.5g}"
        return Text(text)

    def __rich__(self) -> Table:
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(1, self._share_done(), width=20), self._status())
        return line
