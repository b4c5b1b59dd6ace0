"""Our own search for one booster: a traditional one first, then ramps and refinements."""

from dataclasses import replace

import numpy as np

from ..learners.export import NO_LIMIT
from ..learners.family import Configuration, Workload
from ..learners.fit import Params
from ..options import SearchOptions
from ..search import costs
from ..search.loop import Search
from ..search.strategies import Listed
from ..selection.choice import CandidateSpec, of_stage
from .booster_search import BoosterSearches
from .booster_space import booster_space
from .booster_stages import COMPARISONS, run_stage, score_untuned
from .distillation import DISTILLED_ROWS, STAGE, with_teachers
from .method import Searched

TRADITIONAL_SHARE = 0.08  # It only has to give the flexible search a start.
REFINED_TRIALS = 9  # Trials are refined as much as leaves time for this many.
COUNTED_GROWTHS = 6  # Or, where they are counted, to take as long as this many plain ones.
REFINED_TRIAL_SHARE = 0.4  # These trials are few, and already sized to the budget.


def flexible_booster(search: Search, options: SearchOptions, workload: Workload) -> Searched:
    rows = search.problem.rows
    space = replace(
        booster_space(options, rows), screening=workload.columns(search.families["xgboost"])
    )
    searches = BoosterSearches(space, rows, search.limit, np.random.default_rng(options.seed))
    score_untuned(search, space)
    traditional = searches.traditional()
    run_stage(search, "traditional", traditional, TRADITIONAL_SHARE)

    def affordable_growths(extra_rows: int) -> float:
        seconds = costs.growth_seconds(search.problem, space.trees, extra_rows)
        return search.budget.effort / REFINED_TRIALS / seconds

    if "teacher" not in options.without:
        search = with_teachers(search, affords_trials=affordable_growths(DISTILLED_ROWS) >= 1)
    is_taught = search.problem.rows.distillation_set is not None
    without = set(options.without) if is_taught else {*options.without, "teacher"}
    if options.trials:
        growths: float = COUNTED_GROWTHS
    else:
        growths = affordable_growths(DISTILLED_ROWS if is_taught else 0)
    start = traditional.best.params if traditional.best else {}
    flexible = searches.flexible(start, without, growths)
    run_stage(search, STAGE, flexible, trial_share=REFINED_TRIAL_SHARE)

    # The best of the many traditional trials owes much to luck, so it competes only as the first
    # flexible trial, which grows it afresh. Under a limit, though, that trial has another size.
    stages = [STAGE] if search.limit == NO_LIMIT else [STAGE, "traditional"]
    return Searched(search, [CandidateSpec("flexible", of_stage(*stages)), *COMPARISONS])


def given_schedule(
    schedule: Params, search: Search, options: SearchOptions, workload: Workload
) -> Searched:
    """No search: the user has said what each tree's parameters are."""
    search.run("given", Listed([Configuration("xgboost", schedule)]))
    return Searched(search, [CandidateSpec("flexible", of_stage("given"))])
