"""The budget on a simulated clock, with trials that take what the cost model says."""

import heapq
from dataclasses import dataclass, field
from itertools import count, product

import numpy as np
import pytest

from flexemble.learners.family import Configuration
from flexemble.search import costs
from flexemble.search.budget import FEWEST_SOUND_TRIALS, THREAD_EFFICIENCY, Budget, FinalNeed, Stage
from flexemble.search.clock import Deadline, Stopwatch
from flexemble.search.costs import Shape
from flexemble.search.trial import Scores, Trial

SMALL, MEDIUM, LARGE = Shape(1000, 10), Shape(50_000, 30), Shape(2_000_000, 50)
CORES = [2, 16, 64]
SECONDS = [5, 60, 600, 3600]


@dataclass
class Clock:
    now: float = 0.0

    def __call__(self):
        return self.now


def budget_for(shape, seconds, cores, clock=None, shares_cores=True):
    stopwatch = Stopwatch(clock=clock or Clock())
    return Budget(seconds, None, cores, shape.rows, shares_cores, stopwatch=stopwatch)


def rows_in_a_trial(shape, budget):
    sizing = budget.size(shape)
    whole = shape.rows * (1 - 1 / sizing.folds.parts)
    return sizing.folds.scored * min(sizing.training_rows or whole, whole)


@dataclass
class Simulation:
    """Trials of uneven length, each cut off at its grant, and then one final fit."""

    shape: Shape
    seconds: float
    cores: int
    clock: Clock = field(default_factory=Clock)
    finished: list = field(default_factory=list)
    most_threads_in_use: int = 0

    def run(self):
        budget = budget_for(self.shape, self.seconds, self.cores, self.clock)
        share = rows_in_a_trial(self.shape, budget) / self.shape.rows
        speed_up = budget.threads**THREAD_EFFICIENCY * budget.size(self.shape).rate_multiplier
        on_all_rows = costs.boosting_seconds(self.shape) / speed_up
        final_seconds = min(on_all_rows, self.seconds / 2)
        stage = Stage(budget, min(1 / share, 1), reserve=lambda: final_seconds)
        rng = np.random.default_rng(0)
        running = []
        numbers = count()
        grant = stage.grant_first(has_model=False)
        while len(self.finished) < 300:
            while grant and len(running) < budget.side_by_side:
                taken = min(on_all_rows * share * rng.uniform(0.5, 2), grant.seconds)
                heapq.heappush(running, (self.clock.now + taken, next(numbers), taken))
                self.most_threads_in_use = max(
                    self.most_threads_in_use, len(running) * grant.threads
                )
                grant = stage.grant("booster", self.finished)
            if not running:
                break
            self.clock.now, number, taken = heapq.heappop(running)
            self.finished.append(Trial(number, "", Configuration("booster", {}), seconds=taken))
            grant = stage.grant("booster", self.finished)
        (final,) = budget.grant_finals({0: FinalNeed(final_seconds)}).values()
        self.final_share = min(final.seconds / final_seconds, 1)
        self.clock.now += min(final_seconds, final.seconds)
        return self


@pytest.mark.parametrize(("seconds", "cores"), list(product(SECONDS, CORES)))
@pytest.mark.parametrize("shape", [SMALL, MEDIUM, LARGE], ids=["small", "medium", "large"])
def test_a_run_ends_on_time_and_leaves_its_final_fit_what_it_needs(shape, seconds, cores):
    run = Simulation(shape, seconds, cores).run()
    assert run.clock.now <= seconds + 1
    assert run.final_share > 0.9
    assert run.most_threads_in_use <= cores
    assert len(run.finished) >= (FEWEST_SOUND_TRIALS if seconds >= 60 else 2)
    assert run.clock.now > 2 / 3 * seconds or len(run.finished) == 300


@pytest.mark.parametrize("shares_cores", [True, False], ids=["machine", "cluster"])
def test_more_cores_buy_more_rows_and_folds(shares_cores):
    budgets = [budget_for(LARGE, 20, cores, shares_cores=shares_cores) for cores in CORES]
    two, sixteen, sixty_four = (rows_in_a_trial(LARGE, budget) for budget in budgets)
    assert sixteen > 3 * two
    # A cluster's workers have one thread each, so there the further ones buy more trials.
    assert sixty_four > 2 * sixteen if shares_cores else sixty_four == sixteen
    scored = [budget_for(MEDIUM, 60, cores).size(MEDIUM).folds.scored for cores in (2, 16)]
    assert scored[0] < scored[1]


def test_a_table_is_sampled_only_where_the_budget_is_short_for_it():
    samples = [budget_for(LARGE, seconds, 2).size(LARGE).training_rows for seconds in SECONDS]
    assert samples[0] < samples[1] < LARGE.rows and samples[2:] == [None, None]
    assert budget_for(SMALL, 5, 2).size(SMALL).training_rows is None


def test_counted_trials_are_sized_alike_on_any_machine():
    budgets = [Budget(trials=10, workers=n, rows=LARGE.rows, shares_cores=True) for n in CORES]
    assert len({(budget.size(LARGE), budget.threads) for budget in budgets}) == 1


def test_a_final_fit_is_not_killed_within_the_time_that_it_was_granted():
    (grant,) = budget_for(LARGE, 3600, 2).grant_finals({0: FinalNeed(3000)}).values()
    assert grant.timeout > grant.seconds > 3000


def test_growth_stops_with_the_time_but_never_short_of_a_sound_model():
    def grown(least):
        clock = Clock()
        for rounds in Deadline(3, clock).affordable_rounds([10, 20, 40, 80], least):
            clock.now = rounds / 10
        return rounds

    assert (grown(0), grown(55), grown(999)) == (30, 55, 80)


def test_a_search_whose_trials_were_all_cut_short_was_too_short():
    def trials(unfinished):
        return [
            Trial(n, "", Configuration("", {}), Scores(unfinished=unfinished)) for n in range(9)
        ]

    assert Budget(5).was_too_short(trials(True))
    assert not Budget(5).was_too_short(trials(False))
    assert not Budget(trials=1).was_too_short(trials(False)[:1])


def test_a_long_run_gains_more_trials_than_folds():
    shape = Shape(15_000, 10)
    short, long = (rows_in_a_trial(shape, budget_for(shape, seconds, 2)) for seconds in (30, 240))
    assert 1 < long / short < 8**0.5
