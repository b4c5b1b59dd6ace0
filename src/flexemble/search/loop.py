"""The one search loop: budget, workers, failures, interruption and resuming."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic

import numpy as np

from ..evaluation.fit import Cost, Learner
from ..problem.problem import Problem
from .journal import Journal
from .trial import Recipe, Strategy, Trial, run_trial
from .workers import JobError, Workers

BATCH = 8  # Counted trials are proposed this many at a time, however many workers there are.
KEPT_OUTPUT_BYTES = 256 * 2**20
SHORT_TRIAL_SECONDS = 0.2  # Below this, a second trial waits behind each so that no core idles.
LEAST_TRIAL_SECONDS = 0.3
SAVING_SECONDS = 0.12


@dataclass
class Search:
    problem: Problem
    workers: Workers
    learners: Mapping[str, Learner] = field(default_factory=dict)
    limit: Cost = field(default_factory=Cost)
    trial_timeout: float = 1800
    journal: Journal | None = None
    on_trial: Callable[[Trial], None] = lambda trial: None
    started: float = field(default_factory=monotonic)
    trials: list[Trial] = field(default_factory=list)
    largest_share: float = 0.15  # Of all workers' time in a stage, that one trial may take.
    final_cores: int = 1  # Shared out as threads among the final fits.
    interrupted: bool = False

    def __post_init__(self) -> None:
        self._kept = [trial for trial in self.trials if trial.scores.outputs is not None]
        self._numbered = max((trial.number + 1 for trial in self.trials), default=0)

    def complete(self, *stages: str) -> list[Trial]:
        """The trials that have predictions for every fold, of these stages or of all."""
        kept = (trial for trial in self._kept if trial.stage in stages or not stages)
        return sorted(kept, key=lambda trial: trial.number)

    def refit_seconds(self, trial: Trial) -> float:
        ratio = self._refit_ratio(trial.recipe.params.get("rows", np.inf))
        return trial.seconds * trial.scores.useful_share * ratio

    def final_seconds(self, trials: Iterable[Trial]) -> float:
        """How long all workers would take to fit and save these trials on every row."""
        each = [
            self.refit_seconds(t) + SAVING_SECONDS for t in {t.number: t for t in trials}.values()
        ]
        return max([*each, sum(each) / self.workers.count])

    def _refit_ratio(self, most_rows: float = np.inf) -> float:
        """Of a final fit's time to its trial's, for a learner that takes at most so many rows."""
        folds = self.problem.folds
        tried = sum(min(len(fold.train), most_rows) for fold in folds)
        return 1.15 * min(len(self.problem.rows), most_rows) / tried

    def run(
        self,
        stage: str,
        strategy: Strategy,
        count: int | None = None,
        deadline: Callable[[], float] = lambda: np.inf,
    ) -> None:
        """Run `count` trials, repeatably, or as many as end by `deadline()`, and at least one
        unless that has long passed and there is something to show already."""
        done = [trial for trial in self.trials if trial.stage == stage]
        for trial in done:
            strategy.tell(trial)
        if self.interrupted:
            return
        pending: dict[Future, Trial] = {}
        try:
            if count is None:
                self._run_timed(stage, strategy, deadline, done, pending)
            else:
                self._run_counted(stage, strategy, count - len(done), pending)
        except KeyboardInterrupt:
            if not self._kept:
                raise
            self.interrupted = True
            self.drop(pending)

    def drop(self, futures: Iterable[Future]) -> None:
        """Give up on these jobs, and free their workers."""
        running = [future for future in futures if not future.cancel()]
        self.workers.abandon()
        wait(running)

    def _run_counted(
        self, stage: str, strategy: Strategy, count: int, pending: dict[Future, Trial]
    ) -> None:
        while count > 0:
            for _ in range(min(count, BATCH)):
                if recipe := strategy.ask():
                    self._submit(stage, recipe, pending)
            if not pending:
                return
            count -= len(pending)
            for future in list(pending):
                strategy.tell(self._finish(future, pending))

    def _run_timed(
        self,
        stage: str,
        strategy: Strategy,
        deadline: Callable[[], float],
        done: list[Trial],
        pending: dict[Future, Trial],
    ) -> None:
        span = deadline() - monotonic()
        longest = max(span * min(1, self.largest_share * self.workers.count), 0)
        while True:
            short = bool(done) and max(t.seconds for t in done[-4:]) < SHORT_TRIAL_SECONDS
            passed_over = 0
            while len(pending) < self.workers.count * (2 if short else 1) and passed_over < BATCH:
                # A trial that turns out well must be fitted once more, on every row.
                left = (deadline() - monotonic()) / (1 + self._refit_ratio())
                insist = not (done or pending) and (left > -1 or not self._kept)
                if (left <= 0 and not insist) or not (recipe := strategy.ask()):
                    break
                if insist or left > _usual_seconds(done, recipe.family) * 0.7:
                    seconds = max(min(left, longest), LEAST_TRIAL_SECONDS)
                    self._submit(stage, recipe, pending, seconds, insist)
                else:
                    passed_over += 1
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                done.append(self._finish(future, pending))
                strategy.tell(done[-1])

    def _submit(
        self,
        stage: str,
        recipe: Recipe,
        pending: dict[Future, Trial],
        seconds: float = np.inf,
        insist: bool = False,
    ) -> None:
        job = partial(
            run_trial,
            learner=self.learners[recipe.family],
            recipe=recipe,
            seconds=seconds,
            insist=insist,
            limit=self.limit,
        )
        # A trial watches its own time. The kill is for one that hangs or cannot stop part-way.
        timeout = self.trial_timeout if insist else min(self.trial_timeout, 1.1 * seconds + 2)
        trial = Trial(self._numbered, stage, replace(recipe, rival=()))
        trial.finished_at = monotonic() - self.started  # For now, so that a failure can be timed.
        pending[self.workers.submit(job, timeout)] = trial
        self._numbered += 1

    def _finish(self, future: Future, pending: dict[Future, Trial]) -> Trial:
        trial = pending[future]
        wait([future])
        now = monotonic() - self.started
        try:
            trial.scores, trial.cost, trial.seconds = future.result()
            trial.status = "pruned" if trial.scores.outputs is None else "complete"
        except JobError as error:
            trial.error, trial.seconds = str(error), now - trial.finished_at
        del pending[future]
        trial.finished_at = now
        self.trials.append(trial)
        if self.journal:
            self.journal.append(trial)
        if trial.scores.outputs is not None:
            self._kept.append(trial)
            if len(self._kept) * trial.scores.outputs.nbytes > KEPT_OUTPUT_BYTES:
                self._forget_one()
        self.on_trial(trial)
        return trial

    def _forget_one(self) -> None:
        """Bound memory: drop the predictions of the worst trial of the most numerous kind."""
        kinds: dict[tuple[str, str], list[Trial]] = {}
        for trial in self._kept:
            kinds.setdefault((trial.stage, trial.recipe.family), []).append(trial)
        crowd = max(kinds.values(), key=len)
        if len(crowd) > 1:
            worst = max(crowd, key=lambda trial: trial.loss)
            self._kept = [trial for trial in self._kept if trial is not worst]
            worst.scores = replace(worst.scores, outputs=None)
            if self.journal:
                self.journal.forget_outputs(worst)


def _usual_seconds(done: list[Trial], family: str) -> float:
    """Lately, for this family; for one not yet tried, a cautious guess from the others."""
    recent = done[-40:]
    if own := [trial.seconds for trial in recent if trial.recipe.family == family]:
        return float(np.median(own))
    return float(np.quantile([trial.seconds for trial in recent] or [0], 0.75))
