"""A default run's last stage: the ensemble is distilled into small boosters of several sizes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..learners.export import NO_LIMIT
from ..learners.family import Workload
from ..options import SearchOptions
from ..search import costs
from ..search.budget import COMPACT_SHARE, LIMITED_COMPACT_SHARE
from ..search.loop import Search
from ..search.trial import Grant, Trial
from ..selection.choice import CandidateSpec, Choice, of_stage
from . import pruned_search
from .booster_search import from_guesses
from .booster_space import PRUNED_DEPTH, BoosterSpace
from .distillation import STAGE, can_be_taught, taught
from .member_search import STAGE as MEMBERS
from .method import Searched
from .pruned_search import PrunedTrials
from .teacher import Teacher

LISTED_SIZES = (25, 100, 400)  # In splits. Beside them comes the largest that there is time for.
LARGEST_SIZES = (25, 50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)
ROWS_PER_SPLIT = 2  # With fewer, further splits only fit noise.
PASSES = 1
FINAL_PASSES = 3
MOST_TAUGHT_ROWS = 5000  # With more, the time is better spent on more splits.
MADE_UP_ROWS = 3000
TEACHING_SHARE = 0.35  # Of the stage's time.
LEAST_TEACHING_WEIGHT = 0.4  # Of the ensemble's, that its affordable members must have.
COUNTED_TEACHERS = 2
LEAST_TAUGHT_TRIALS = 20
MOST_OVERRUN = 2  # Times their share of the budget, past which the boosters are left out.
LEAST_TRIALS = 6  # Of a counted run, which with fewer spends them all on members.


def compact_share(search: Search) -> float:
    """Of the budget. Under a limit, a booster may well be the best that fits."""
    trials = search.budget.trials
    if pruned_search.FAMILY not in search.families or (trials and trials < LEAST_TRIALS):
        return 0.0
    if search.limit != NO_LIMIT:
        return LIMITED_COMPACT_SHARE
    smallest = pruned_search.trial_seconds(search.problem, LISTED_SIZES[0], PASSES)
    is_too_slow = not trials and smallest > MOST_OVERRUN * _seconds(search, COMPACT_SHARE)
    return 0.0 if is_too_slow else COMPACT_SHARE


def _seconds(search: Search, share: float) -> float:
    return share * search.budget.effort / search.budget.sized_workers


def compact_boosters(
    search: Search,
    ensemble: Choice,
    options: SearchOptions,
    workload: Workload,
    reserve: Callable[[], float],
) -> Searched:
    """`reserve` gives the seconds to hold back for the other candidates' final fits."""
    if search.budget.seconds_left <= 0 and not search.history.trials(STAGE):
        return Searched(search, [])
    own_share = compact_share(search)
    seconds = _seconds(search, own_share)
    began = search.budget.elapsed
    search = _taught_by(ensemble, search, TEACHING_SHARE * seconds)
    problem = search.problem
    if problem.rows.distillation_set is not None:
        seconds *= 1 - TEACHING_SHARE

    space = BoosterSpace(
        trees=pruned_search.MOST_SPLITS,
        depth=options.max_depth or PRUNED_DEPTH,
        screening=workload.columns(search.families[pruned_search.FAMILY]),
    )
    most = pruned_search.most_splits(space, problem, search.limit)
    most = min(most, max(len(problem.rows) // ROWS_PER_SPLIT, LISTED_SIZES[1]))
    sizes = [min(size, most) for size in LARGEST_SIZES]
    largest = pruned_search.affordable(problem, sizes, PASSES, seconds)
    noise = pruned_search.noise_ratio(problem, search.history, MEMBERS)
    trials = PrunedTrials(space, problem, noise, largest, PASSES, FINAL_PASSES)
    first, *others = trials.guesses()
    listed = [trials.guess(size) for size in LISTED_SIZES if size < largest]
    sampling = from_guesses(
        pruned_search.FAMILY,
        trials.dimensions(),
        [first, *listed, *others],
        trials.build,
        search.limit,
        np.random.default_rng(problem.seed),
        race=False,
    )
    left = search.budget.seconds_left - reserve()
    share = 1.0
    if search.budget.seconds:  # A search that settled early leaves more time than is wanted.
        wanted = own_share * search.budget.seconds - (search.budget.elapsed - began)
        share = float(np.clip(max(wanted, seconds) / max(left, 1e-3), 0, 1))
    search.run(STAGE, sampling, share, reserve, trial_share=1.0)
    return Searched(search, _specs(search.history.complete(STAGE)))


def _taught_by(ensemble: Choice, search: Search, seconds: float) -> Search:
    """By the ensemble's heaviest members that can be fitted again, fold by fold, in time."""
    problem = search.problem
    earlier = search.history.trials(STAGE)
    is_required = any(trial.params.get("teacher_weight") for trial in earlier)
    suits = len(problem.rows) <= MOST_TAUGHT_ROWS and can_be_taught(problem.rows)
    members = list(zip(ensemble.trials, ensemble.weights, strict=True))
    if search.budget.trials or is_required:
        is_worth_it = suits and (search.budget.trials or 0) >= LEAST_TAUGHT_TRIALS
        chosen = members[:COUNTED_TEACHERS]
    else:
        chosen = []
        core_seconds = seconds * search.budget.sized_workers
        for trial, weight in members:
            needed = costs.teaching_seconds(problem, trial)
            if needed < core_seconds:
                chosen.append((trial, weight))
                core_seconds -= needed
        is_worth_it = suits and sum(weight for _, weight in chosen) >= LEAST_TEACHING_WEIGHT
    if not (is_required or is_worth_it) or search.interrupted:
        return search
    teachers = [
        Teacher(search.families[trial.family], trial.final_params, trial.scores.rounds, weight)
        for trial, weight in chosen
    ]
    grant = Grant(timeout=search.budget.trial_timeout)
    return taught(search, grant, is_required, MADE_UP_ROWS, teachers)


def _specs(trials: list[Trial]) -> list[CandidateSpec]:
    """The best of any size, and then of each listed size that gives another booster."""
    best = CandidateSpec("flexible", of_stage(STAGE))
    specs = [best]
    taken = {0, _best_size(trials, np.inf)}
    for size in LISTED_SIZES:
        if (own := _best_size(trials, size)) not in taken:
            taken.add(own)
            specs.insert(1, replace(best, name=f"flexible-{size}", admits=_at_most(size)))
    return specs


def _at_most(splits: float) -> Callable[[Trial], bool]:
    return lambda trial: trial.stage == STAGE and trial.params["splits"] <= splits


def _best_size(trials: list[Trial], most: float) -> int:
    admitted = list(filter(_at_most(most), trials))
    return min(admitted, key=lambda trial: trial.loss).params["splits"] if admitted else 0
