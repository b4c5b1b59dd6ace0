"""The plans that end in one booster: the thesis's three searches, and our own."""

from functools import partial

import numpy as np

from ..boosting.searches import (
    BoosterSpace,
    incremental_step,
    own_flexible,
    own_traditional,
    published,
)
from ..boosting.spaces import SCENARIOS, rounded, thesis_ranges, user_ranges
from ..evaluation.fit import Cost
from ..options import SearchOptions
from ..problem.problem import Problem, Rows
from .lessons import LESSON_ROWS, give_lessons
from .plan import Budget, Entry, of_stage, untuned

PUBLISHED = ("traditional", "holistic", "incremental")
POLISHED_TRIALS = 9  # Trials are polished as much as leaves time for this many.
COUNTED_GROWTHS = 6  # Or, where they are counted, to take as long as this many plain ones.


def booster_space(options: SearchOptions, rows: Rows) -> BoosterSpace:
    """What the options let a booster be. Refuses ranges that XGBoost would not honour."""
    as_published = options.method in PUBLISHED
    trees = options.max_trees or (5 if as_published else 100)
    # The thesis's trees may be as deep as the table is wide.
    unlimited = min(len(rows.levels), 64) if as_published and not options.max_trees else 6
    depth = options.max_depth or unlimited
    ranges = user_ranges(options.ranges, depth)
    if options.scenario or (as_published and not ranges):
        # The thesis tried incremental search on the learning rate alone.
        scenario = options.scenario or (1 if options.method == "incremental" else max(SCENARIOS))
        ranges = {**thesis_ranges(scenario, depth), **ranges}
    ranges = rounded(ranges, options.rounding)
    return BoosterSpace(trees, depth, ranges, rows.margins, len(rows.levels))


def growing_seconds(problem: Problem, trees: int, lesson_rows: int) -> float:
    """To grow a polished booster once on every fold. By shape: no clock decides what is tried."""
    width = len(problem.rows.levels) + 8
    each = [1e-3 + 2.5e-8 * (len(fold.train) + lesson_rows) * width for fold in problem.folds]
    return trees * problem.rows.margins * sum(each)


def booster_plan(budget: Budget, options: SearchOptions, effort: float) -> list[Entry]:
    """`effort` is the core-seconds that the search is sized for."""
    search, end = budget.search, budget.end
    space = booster_space(options, search.problem.rows)
    rng = np.random.default_rng(options.seed)

    def reserve() -> float:
        """For the best trial's final fit. A last trial leaves some more time, for its own."""
        trials = search.complete()
        return 0.7 * search.refit_seconds(min(trials, key=lambda t: t.loss)) if trials else 0

    budget.end = lambda: end() - reserve()
    budget.spend_on("untuned", untuned(space.trees, space.depth))
    entries = [Entry(name, of_stage(name)) for name in ("traditional", "untuned")]
    tune = partial(published, space, options.sampler, rng)

    if options.method == "traditional":
        budget.spend("traditional", tune(1))
        return entries
    if options.method == "holistic":
        budget.spend("traditional", tune(1), 1 / 3)
        groups = options.tree_groups or (space.trees if space.trees <= 25 else 8)
        budget.spend("holistic", tune(min(groups, space.trees)))
        return [Entry("holistic", of_stage("holistic")), *entries]
    if options.method == "incremental":
        budget.spend("traditional", tune(1), 1 / 3)
        last = incremental(budget, space, options.sampler, rng)
        return [Entry("incremental", of_stage(last)), *entries]

    traditional = own_traditional(space, rng, search.limit)
    budget.spend("traditional", traditional, 0.08)
    without = set(options.without)
    plain, taught = (
        effort / POLISHED_TRIALS / growing_seconds(search.problem, space.trees, lesson_rows)
        for lesson_rows in (0, LESSON_ROWS)
    )
    if "teacher" in without or not give_lessons(budget, options.trials, affordable=taught >= 1):
        without.add("teacher")
    growths = COUNTED_GROWTHS if options.trials else plain if "teacher" in without else taught
    start = traditional.best.recipe.params if traditional.best else {}
    metric = search.problem.metric.name
    flexible = own_flexible(space, metric, rng, search.limit, start, without, growths)
    search.largest_share = 0.4  # These trials are few, and already sized to the budget.
    budget.spend("flexible", flexible)
    # The best of the many traditional trials owes much to luck, so it competes only as the first
    # flexible trial, which grows it afresh. Under a limit, though, that trial has another size.
    stages = ["flexible"] if search.limit == Cost() else ["flexible", "traditional"]
    return [Entry("flexible", of_stage(*stages)), *entries]


def incremental(budget: Budget, space: BoosterSpace, sampler: str, rng: np.random.Generator) -> str:
    """Tune each tree in turn, a stage for each. Returns the last stage's name."""
    # One round's rate cannot change the likeliest class, so there the first two go together.
    first = min(2, space.trees) if budget.search.problem.rows.classes else 1
    frozen: dict = {}
    for trees in range(first, space.trees + 1):
        tuning = incremental_step(space, sampler, rng, frozen, trees)
        budget.spend(f"incremental-{trees}", tuning, 1 / (space.trees - trees + 1))
        frozen = tuning.best.recipe.params if tuning.best else frozen
    return f"incremental-{space.trees}"
