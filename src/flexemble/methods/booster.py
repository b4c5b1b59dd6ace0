"""Our own search for one booster: a traditional one first, then trees of their own sizes."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..learners.export import NO_LIMIT
from ..learners.family import Configuration, Workload
from ..learners.fit import Params
from ..options import SearchOptions
from ..search import costs
from ..search.loop import Search
from ..search.strategies import Contest, Listed, Sampling
from ..selection.choice import CandidateSpec, of_stage
from . import pruned_search
from .booster_search import BoosterSearches, from_guesses
from .booster_space import BoosterSpace, booster_space
from .booster_stages import COMPARISONS, run_stage, score_untuned
from .distillation import DISTILLED_ROWS, STAGE, with_teachers
from .method import Searched
from .pruned_search import PrunedTrials

TRADITIONAL_SHARE = 0.08  # It only has to give the flexible search a start.
WANTED_TRIALS = 9  # Trials are refined as much as leaves time for this many.
COUNTED_GROWTHS = 6  # Or, where they are counted, to take as long as this many plain ones.
# Of growing and pruning, on each fold and in the final fit.
COUNTED_PASSES = 3
COUNTED_FINAL_PASSES = 20
MOST_PASSES = 30
MOST_FINAL_PASSES = 500
FINAL_SHARE = 0.45  # Of the time left. More passes gain more than more trials.
TRIAL_SHARE = 0.4  # These trials are few, and already sized to the budget.
LONGEST_SHARE = 0.3  # Of the effort, for one trial of as many splits as were asked for.
OPENING_TRIALS = 2  # For each kind of booster, before the better kind is favoured.


def flexible_booster(search: Search, options: SearchOptions, workload: Workload) -> Searched:
    rows = search.problem.rows
    space = replace(
        booster_space(options, rows), screening=workload.columns(search.families["xgboost"])
    )
    rng = np.random.default_rng(options.seed)
    searches = BoosterSearches(space, rows, search.limit, rng)
    score_untuned(search, space)
    traditional = searches.traditional()
    run_stage(search, "traditional", traditional, TRADITIONAL_SHARE)

    trial_seconds = search.budget.effort / WANTED_TRIALS
    if "teacher" not in options.without:
        search = with_teachers(search, _taught_trial_seconds(search, space) <= trial_seconds)
    is_taught = search.problem.rows.distillation_set is not None
    without = set(options.without) if is_taught else {*options.without, "teacher"}

    samplings = []
    # Pruned trees have none of the parameters that a user's ranges can name.
    if not space.ranges and "sizes" not in without and pruned_search.FAMILY in search.families:
        samplings.append(_pruned(search, space, without, trial_seconds, rng))
    if not (samplings and space.splits):  # Equal trees do less with a given number of splits.
        growths: float = COUNTED_GROWTHS
        if not options.trials:
            growths = trial_seconds / _growth_seconds(search, space, is_taught)
        start = traditional.best.params if traditional.best else {}
        samplings.append(searches.refined(start, without, growths))
    run_stage(search, STAGE, Contest(samplings, OPENING_TRIALS), trial_share=TRIAL_SHARE)

    # The best of the many traditional trials owes much to luck, so it competes only as the first
    # refined trial, which grows it afresh. Under other limits, there is no such trial.
    is_grown_afresh = search.limit == NO_LIMIT and not space.splits
    stages = [STAGE] if is_grown_afresh else [STAGE, "traditional"]
    return Searched(search, [CandidateSpec("flexible", of_stage(*stages)), *COMPARISONS])


def given_schedule(
    schedule: Params, search: Search, options: SearchOptions, workload: Workload
) -> Searched:
    """No search: the user has said what each tree's parameters are."""
    search.run("given", Listed([Configuration("xgboost", schedule)]))
    return Searched(search, [CandidateSpec("flexible", of_stage("given"))])


def _pruned(
    search: Search,
    space: BoosterSpace,
    without: Collection[str],
    trial_seconds: float,
    rng: np.random.Generator,
) -> Sampling:
    problem = search.problem
    most = pruned_search.most_splits(space, problem, search.limit)
    if not space.splits:  # Then more than this would only take time from the refined trials.
        most = min(most, len(problem.rows))
    sizes = np.geomspace(min(most, pruned_search.FEWEST_SPLITS), most, 30).round().astype(int)
    longest = LONGEST_SHARE * search.budget.effort if space.splits else trial_seconds
    splits = pruned_search.affordable(problem, sizes.tolist(), 1, longest)
    passes = COUNTED_PASSES
    final_passes = COUNTED_FINAL_PASSES
    if search.budget.seconds:
        one, two = (pruned_search.trial_seconds(problem, splits, count) for count in (1, 2))
        passes = int(np.clip(1 + (trial_seconds - one) / (two - one), 1, MOST_PASSES))
        final_seconds = FINAL_SHARE * search.budget.seconds_left
        final_pass = (two - one) * costs.refit_ratio(problem)
        final_passes = int(np.clip(final_seconds / final_pass, passes, MOST_FINAL_PASSES))
    noise = pruned_search.noise_ratio(problem, search.history, "traditional")
    trials = PrunedTrials(space, problem, noise, splits, passes, final_passes)
    return from_guesses(
        pruned_search.FAMILY,
        trials.dimensions(without),
        trials.guesses(),
        trials.build,
        search.limit,
        rng,
    )


def _taught_trial_seconds(search: Search, space: BoosterSpace) -> float:
    """For the cheapest trial with a teacher's rows."""
    if not space.splits:
        return _growth_seconds(search, space, is_taught=True)
    shape = costs.Shape.of(search.problem.rows)
    splits = min(space.splits, pruned_search.MOST_SPLITS)
    each = costs.pruning_seconds(shape, shape.rows + DISTILLED_ROWS, splits, passes=1)
    return len(search.problem.folds) * each


def _growth_seconds(search: Search, space: BoosterSpace, is_taught: bool) -> float:
    trees = space.within_splits(space.fixed)["trees"]
    return costs.growth_seconds(search.problem, trees, DISTILLED_ROWS if is_taught else 0)
