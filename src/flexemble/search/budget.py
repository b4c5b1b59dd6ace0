"""Where a run's time goes: how the search is sized, and what each stage, trial and fit is granted.

A timed run spends its seconds in this order:

1. Starting: reading the table, while the workers and MLflow load.
2. The stages of the search. Each holds back what the final fits would take if it ended now.
3. The final fits, which share what is left by their needs.
4. Closing: the report, logging and registering.

A run that counts its trials reads no clock, so it repeats exactly.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..problem.validation import FoldCounts
from . import costs
from .clock import Stopwatch
from .costs import Shape
from .jobs import REFINING_OVERTIME
from .journal import FORMAT_VERSION
from .trial import Grant, Trial

STARTING_SECONDS = 4  # Workers, MLflow and logging, which no search can use.
CHOOSING_SECONDS = 0.1  # For choosing the candidates. Estimating them overlaps the final fits.
# Counted trials are sized as a default run on two cores would be.
COUNTED_CORES = 2
COUNTED_CORE_SECONDS = 120

WANTED_TRIALS = 22  # Of typical boosters, that the budget should hold: about one of each kind.
FEWEST_PARTS, MOST_PARTS = 5, 8  # More folds train on more rows, and past eight on barely more.
LEAST_SCORED_ROWS = 3000  # With fewer, noise would choose the weights.
# Once enough rows are scored, an ensemble gains more from further members than from further folds.
SPARE_FOLD_COST = 2.5
AMPLE_FITS = 4 * SPARE_FOLD_COST
MOST_SCORED_ROWS = 50_000  # With more, the choice gets no better, and solving gets slow.
# Higher learning rates make up for a budget so many times too short; past that, rows are sampled.
MOST_SHORTFALL = 3
MOST_RATE_MULTIPLIER = 2
REFIT_PERIODS = 2  # With one, nothing would show how much periods differ.

TRIAL_SHARE = 0.15  # Of all workers' time in a stage, that one trial may take.
LEAST_TRIAL_SECONDS = 0.3
LEAST_FIRST_SECONDS = 1.0
SHORT_TRIAL_SECONDS = 0.2  # Below this, a second trial waits behind each so that no core idles.
LEAST_USEFUL_SHARE = 0.7  # Of its family's usual time, without which a trial is not begun.
COMPARISON_SHARE = 0.12  # Of the budget, at most, for final fits that the winner does not need.
MOST_UNTUNED_SHARE = 0.5  # Of the effort, by a cautious guess, for that comparison to come early.
COMPACT_SHARE = 0.1  # Of a default run, for its small boosters.
LIMITED_COMPACT_SHARE = 0.35  # The same under a limit on size or latency.
TEACHING_SHARE = 0.6  # Of the time left, at most, for a booster's teachers.

LEAST_FINAL_SECONDS = 2.0  # Even a late fit gets this long: a stunted model would belie its score.
FINAL_SLACK = 1.3  # Most final fits end before their time, so each may take more than its share.
GRACE_SECONDS = 1.0  # How far past the end a full leaderboard may take the run.

# More workers than this buy more trials, not larger ones: the wanted trials still take three turns.
MOST_SIDE_BY_SIDE = 8
THREADED_ROWS = 100_000  # With fewer, threads spend much of a round waiting for each other.
MOST_THREADS = 8  # For a trial. More barely help a booster.
THREAD_EFFICIENCY = 0.7  # A fit's speed is taken to grow with this power of its threads.
FEWEST_SOUND_TRIALS = 4  # With fewer, not even the main kinds of learner have been tried.


@dataclass(frozen=True)
class Sizing:
    """How much work each trial is."""

    folds: FoldCounts
    training_rows: int | None  # Where each fold trains on a sample, its size.
    rate_multiplier: float  # For learning rates, so that fewer rounds do.


@dataclass(frozen=True)
class FinalNeed:
    seconds: float
    uses_all_its_time: bool = False


@dataclass(frozen=True)
class Budget:
    """A number of seconds or else of trials, on so many workers."""

    seconds: float | None = None
    trials: int | None = None
    workers: int = 1
    rows: int = 0  # Of the table.
    shares_cores: bool = False  # Whether the workers are on one machine, so a fit can have threads.
    trial_timeout: float = 1800
    closing_seconds: float = 0.0
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    effort_of_first_attempt: float | None = (
        None  # A resumed run keeps the folds that it began with.
    )

    @property
    def elapsed(self) -> float:
        return self.stopwatch.elapsed

    @property
    def seconds_left(self) -> float:
        """For searching and the final fits."""
        if self.seconds is None:
            return np.inf
        return self.seconds - self.closing_seconds - self.elapsed

    @property
    def effort(self) -> float:
        """The core-seconds that the search is sized for."""
        if self.effort_of_first_attempt is not None:
            return self.effort_of_first_attempt
        if self.seconds is None:
            return COUNTED_CORE_SECONDS
        searching = max(self.seconds - STARTING_SECONDS, self.seconds / 3)
        return searching * self.sized_workers

    @property
    def sized_workers(self) -> float:
        """How many cores' work `effort` counts on at a time."""
        if self.seconds is None:
            return COUNTED_CORES
        return min(self.workers, MOST_SIDE_BY_SIDE) * self.threads**THREAD_EFFICIENCY

    @property
    def allows_threads(self) -> bool:
        # Threads change the rounding, so counted trials, which must repeat, have none.
        return self.shares_cores and self.seconds is not None and self.rows >= THREADED_ROWS

    @property
    def threads(self) -> int:
        """For each trial. On a large table, spare cores are better spent on more rows."""
        if not self.allows_threads:
            return 1
        return int(np.clip(self.workers // MOST_SIDE_BY_SIDE, 1, MOST_THREADS))

    @property
    def side_by_side(self) -> int:
        """How many trials run at a time."""
        return self.workers // self.threads

    def was_too_short(self, trials: Sequence[Trial]) -> bool:
        """Whether time, and not the method, ended the search before it had a fair look."""
        sound = [t for t in trials if t.status == "complete" and not t.scores.unfinished]
        return self.seconds is not None and len(sound) < FEWEST_SOUND_TRIALS

    def size(
        self,
        shape: Shape,
        folds: int | None = None,
        one_booster: bool = False,
        journal_format: int = FORMAT_VERSION,
    ) -> Sizing:
        """Where time is short: score fewer folds, then raise the rates, then sample the rows.

        A run that is resumed from a journal of format 1 needs the folds that it had then.
        """
        fits_per_trial = self.effort / WANTED_TRIALS / costs.boosting_seconds(shape)
        if folds:
            counts = FoldCounts(folds, folds, is_exact=True)
        elif one_booster or journal_format == 1:
            counts = _fold_counts(shape.rows, fits_per_trial, one_booster)
        else:
            # Past a default run's effort, further time buys a few folds and then only trials.
            length = max(self.effort / COUNTED_CORE_SECONDS, 1)
            fits = max(fits_per_trial / length, min(fits_per_trial, AMPLE_FITS))
            counts = _fold_counts(shape.rows, fits, one_booster, SPARE_FOLD_COST)
        shortfall = counts.scored / fits_per_trial
        training_rows = None
        if shortfall > MOST_SHORTFALL and shape.rows > 10 * LEAST_SCORED_ROWS:
            affordable = int(shape.rows * MOST_SHORTFALL / shortfall)
            training_rows = max(affordable, 5 * LEAST_SCORED_ROWS)
        # Rounds fall a little more slowly than the rate rises.
        rate_multiplier = float(np.clip(shortfall**0.7, 1, MOST_RATE_MULTIPLIER))
        return Sizing(counts, training_rows, rate_multiplier)

    def stage_trials(self, share: float, spent: int) -> int:
        """A stage's share of the counted trials that are left, and at least one."""
        assert self.trials is not None
        return max(1, round((self.trials - spent) * share))

    def with_comparisons(self, essential_seconds: float, all_seconds: float) -> float:
        """The time to hold back for the winner's final fits, and for some of the others'."""
        return min(all_seconds, essential_seconds + COMPARISON_SHARE * (self.seconds or 0))

    def affords_finals(self, essential_seconds: float, all_seconds: float) -> bool:
        return all_seconds <= max(self.seconds_left, essential_seconds) + GRACE_SECONDS

    def grant_teachers(self, count: int, reserve: float) -> Grant:
        seconds = (self.seconds_left - reserve) * TEACHING_SHARE * self.workers / count
        return Grant(seconds, timeout=min(self.trial_timeout, 2 * seconds + 2))

    def grant_finals(self, needs: Mapping[int, FinalNeed]) -> dict[int, Grant]:
        """By trial, the longest first, so that the workers end together."""
        left = max(self.seconds_left, LEAST_FINAL_SECONDS)
        seconds = {number: need.seconds + 1e-3 for number, need in needs.items()}
        cores = self.workers if self.allows_threads else 1
        grants = {}
        for number, share in _shares_of_a_worker(seconds, self.workers).items():
            slack = 1 if needs[number].uses_all_its_time else FINAL_SLACK
            granted = max(left * min(1, slack * share), LEAST_FINAL_SECONDS)
            # A counted run grants no time, so there the trials' own limit holds.
            allowed = self.trial_timeout if self.seconds is None else granted
            grants[number] = Grant(
                seconds=granted,
                timeout=REFINING_OVERTIME * max(allowed, 2 * seconds[number]) + 10,
                threads=max(1, round(cores * seconds[number] / sum(seconds.values()))),
            )
        return grants


class Stage:
    """One stage of a timed search, which has `share` of the time that is left when it begins.

    `reserve` gives the seconds to hold back for the final fits, which change as trials finish.
    """

    def __init__(
        self,
        budget: Budget,
        refit_ratio: float,
        share: float = 1.0,
        reserve: Callable[[], float] = lambda: 0.0,
        trial_share: float = TRIAL_SHARE,
    ) -> None:
        self._budget = budget
        self._refit_ratio = refit_ratio
        self._share = share
        self._reserve = reserve
        self._began = budget.elapsed
        self._longest_trial = max(self.seconds_left * min(1, trial_share * budget.side_by_side), 0)

    @property
    def seconds_left(self) -> float:
        spent = self._budget.elapsed - self._began
        span = spent + self._budget.seconds_left - self._reserve() - CHOOSING_SECONDS
        return span * self._share - spent

    @property
    def seconds_for_a_trial(self) -> float:
        """A trial that turns out well must be fitted once more, on every row."""
        return self.seconds_left / (1 + self._refit_ratio)

    def places(self, finished: Sequence[Trial]) -> int:
        """How many trials to have running or waiting."""
        are_short = finished and max(t.seconds for t in finished[-4:]) < SHORT_TRIAL_SECONDS
        return 2 * self._budget.side_by_side if are_short else self._budget.side_by_side

    def grant_first(self, has_model: bool) -> Grant | None:
        """A stage's first trial runs to its end, unless time is long past and a model exists."""
        if has_model and self.seconds_for_a_trial <= -1:
            return None
        seconds = self._trial_seconds
        if not has_model:  # It may be the only one.
            seconds = max(seconds, LEAST_FIRST_SECONDS)
        return Grant(seconds, self._budget.trial_timeout, self._budget.threads, must_finish=True)

    def grant(self, family: str, finished: Sequence[Trial]) -> Grant | None:
        """None if this family's trials take longer than is left."""
        usual = costs.usual_trial_seconds(finished, family)
        if self.seconds_for_a_trial <= LEAST_USEFUL_SHARE * usual:
            return None
        # A trial watches its own time. The kill is for one that hangs or cannot stop part-way.
        seconds = self._trial_seconds
        timeout = min(self._budget.trial_timeout, 1.1 * seconds + 2)
        return Grant(seconds, timeout, self._budget.threads)

    @property
    def _trial_seconds(self) -> float:
        return max(min(self.seconds_for_a_trial, self._longest_trial), LEAST_TRIAL_SECONDS)


def refit_sizing(shape: Shape, folds: int | None, in_time_order: bool) -> Sizing:
    """A refit chooses nothing, so it needs only enough folds to be judged and to give intervals."""
    if folds:
        counts = FoldCounts(folds, folds, is_exact=True)
    elif in_time_order:
        counts = FoldCounts(REFIT_PERIODS, REFIT_PERIODS, is_exact=True)
    else:
        counts = _fold_counts(shape.rows, fits_per_trial=1, one_booster=False)
    return Sizing(counts, training_rows=None, rate_multiplier=1.0)


def _fold_counts(
    rows: int, fits_per_trial: float, one_booster: bool, fold_cost: float = 1
) -> FoldCounts:
    if not one_booster:
        parts = int(np.clip(fits_per_trial / 2, FEWEST_PARTS, MOST_PARTS))
    elif fits_per_trial < 10 and rows < 3 * LEAST_SCORED_ROWS:
        parts = 3  # Each fold needs a teacher, which a short budget has few of.
    else:
        parts = FEWEST_PARTS
    for_enough_rows = parts * min(1, LEAST_SCORED_ROWS / rows)
    scored = min(parts, round(max(fits_per_trial / fold_cost, for_enough_rows, 1)))
    return FoldCounts(max(parts, rows * scored // MOST_SCORED_ROWS), scored)


def _shares_of_a_worker(seconds: Mapping[int, float], workers: int) -> dict[int, float]:
    """Each job's share of its worker's load, in the order in which idle workers take them."""
    loads = [0.0] * workers
    worker_of = {}
    for job in sorted(seconds, key=lambda job: -seconds[job]):
        worker_of[job] = loads.index(min(loads))
        loads[worker_of[job]] += seconds[job]
    return {job: seconds[job] / loads[worker] for job, worker in worker_of.items()}


def importance_seconds(run_seconds: float) -> float:
    """What a run can spare for the report's feature importance: about a hundredth."""
    return min(max(run_seconds / 100, 0.3), 2.0)
