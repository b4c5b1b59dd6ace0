"""What every search for one booster shares."""

from dataclasses import replace
from functools import partial

from ..search import costs
from ..search.budget import TRIAL_SHARE
from ..search.loop import Search
from ..search.strategies import Listed
from ..search.trial import Strategy
from ..selection.choice import CandidateSpec, of_stage
from .booster_space import BoosterSpace
from .method import untuned

COMPARISONS = [CandidateSpec(name, of_stage(name)) for name in ("traditional", "untuned")]
# Of the best trial's final fit. The last trial leaves some more time, for its own.
RESERVED_SHARE = 0.7


def final_fit_reserve(search: Search) -> float:
    trials = search.history.complete()
    if not trials:
        return 0
    best = min(trials, key=lambda trial: trial.loss)
    return RESERVED_SHARE * costs.refit_seconds(search.problem, best)


def run_stage(
    search: Search,
    stage: str,
    strategy: Strategy,
    share: float = 1.0,
    trial_share: float = TRIAL_SHARE,
) -> None:
    search.run(stage, strategy, share, partial(final_fit_reserve, search), trial_share)


def score_untuned(search: Search, space: BoosterSpace) -> None:
    plain = untuned(space.trees, space.depth)
    params = space.within_splits(plain.params | space.screening)
    run_stage(search, "untuned", Listed([replace(plain, params=params)]))
