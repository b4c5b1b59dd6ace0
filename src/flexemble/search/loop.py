"""The one search loop: workers, failures, interruption and resuming."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from ..learners.export import NO_LIMIT, Footprint
from ..learners.family import Family
from ..problem.problem import Problem
from . import costs
from .budget import TRIAL_SHARE, Budget, Stage
from .history import History
from .jobs import run_trial
from .trial import Grant, Proposal, Strategy, Trial
from .workers import JobError, Workers

BATCH = 8  # Counted trials are proposed this many at a time, however many workers there are.
MOST_PASSED_OVER = 8  # Proposals in a row that are too slow, before waiting for a result.


@dataclass(frozen=True)
class _Running:
    number: int
    stage: str
    proposal: Proposal
    started_at: float


@dataclass
class Search:
    """Constructing a search gives its problem to the workers, which hold one at a time."""

    problem: Problem
    workers: Workers
    families: Mapping[str, Family]
    budget: Budget = field(default_factory=Budget)
    limit: Footprint = NO_LIMIT  # For the members of one model together.
    history: History = field(default_factory=History)
    interrupted: bool = False
    stages_run: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._running: dict[Future, _Running] = {}
        self.workers.share(self.problem)

    def continued_on(self, problem: Problem) -> Search:
        """The same search and trials, on a problem with the same folds."""
        return replace(self, problem=problem)

    def run(
        self,
        stage: str,
        strategy: Strategy,
        share: float = 1.0,
        reserve: Callable[[], float] = lambda: 0.0,
        trial_share: float = TRIAL_SHARE,
    ) -> None:
        """Give a stage this share of what is left of the budget, less `reserve()` seconds."""
        if self.budget.trials is not None:
            spent = sum(len(self.history.trials(earlier)) for earlier in self.stages_run)
            self.run_counted(stage, strategy, self.budget.stage_trials(share, spent))
            return
        allowance = Stage(self.budget, costs.refit_ratio(self.problem), share, reserve, trial_share)
        with self._stage(stage, strategy):
            while not self.interrupted:
                self._fill_places(stage, strategy, allowance)
                if not self._running:
                    return
                for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                    strategy.tell(self._finish(future))

    def run_counted(self, stage: str, strategy: Strategy, count: int) -> None:
        """Until the stage has `count` trials. The result does not depend on the workers."""
        grant = Grant(timeout=self.budget.trial_timeout)
        with self._stage(stage, strategy):
            while not self.interrupted:
                for _ in range(min(count - len(self.history.trials(stage)), BATCH)):
                    if proposal := strategy.ask():
                        self._submit(stage, proposal, grant)
                if not self._running:
                    return
                for future in list(self._running):
                    strategy.tell(self._finish(future))

    def interrupt(self, jobs: Iterable[Future] = ()) -> None:
        """After Ctrl-C: give up these jobs and every later stage."""
        self.interrupted = True
        self.workers.drop(jobs)

    def finals_seconds(self, trials: Iterable[Trial]) -> float:
        return costs.finals_seconds(self.problem, trials, self.budget.side_by_side)

    @contextmanager
    def _stage(self, stage: str, strategy: Strategy) -> Iterator[None]:
        self.stages_run += (stage,)
        for trial in self.history.trials(stage):  # From before a resume.
            strategy.tell(trial)
        try:
            yield
        except KeyboardInterrupt:
            if not self.history.complete():
                raise
            self.interrupt(self._running)
            self._running.clear()

    def _fill_places(self, stage: str, strategy: Strategy, allowance: Stage) -> None:
        finished = self.history.trials(stage)
        if not finished and not self._running:
            grant = allowance.grant_first(has_model=bool(self.history.complete()))
            if grant and (proposal := strategy.ask()):
                self._submit(stage, proposal, grant)
        passed_over = 0
        while len(self._running) < allowance.places(finished) and passed_over < MOST_PASSED_OVER:
            if allowance.seconds_left <= 0 or not (proposal := strategy.ask()):
                return
            if grant := allowance.grant(proposal.configuration.family, finished):
                self._submit(stage, proposal, grant)
            else:
                passed_over += 1

    def _submit(self, stage: str, proposal: Proposal, grant: Grant) -> None:
        family = self.families[proposal.configuration.family]
        job = partial(run_trial, family=family, proposal=proposal, grant=grant, limit=self.limit)
        running = _Running(self.history.take_number(), stage, proposal, self.budget.elapsed)
        self._running[self.workers.submit(job, grant.timeout, family.uses_gpu)] = running

    def _finish(self, future: Future) -> Trial:
        wait([future])
        running = self._running.pop(future)
        trial = Trial(
            number=running.number,
            stage=running.stage,
            configuration=running.proposal.configuration,
            point=running.proposal.point,
            finished_at=self.budget.elapsed,
        )
        try:
            result = future.result()
        except JobError as error:
            seconds = trial.finished_at - running.started_at
            trial = replace(trial, status="failed", error=str(error), seconds=seconds)
        else:
            trial = replace(
                trial,
                status="pruned" if result.scores.outputs is None else "complete",
                scores=result.scores,
                footprint=result.footprint,
                seconds=result.seconds,
            )
        self.history.add(trial)
        return trial
