"""COWE and COWE-ITH, with the learners and ranges of Shahhosseini, Hu and Pham (2019)."""

from functools import partial

import numpy as np

from ..learners.family import Workload
from ..learners.fit import Params
from ..learners.space import Choice, Range, Space
from ..options import SearchOptions
from ..search.loop import Search
from ..search.samplers import RandomSampler, Sampler, Tpe
from ..search.strategies import Sampling
from ..search.trial import Proposal, Trial
from .member_search import STAGE
from .method import Searched
from .paper_blends import CONFIGURATIONS, PAPER_BLENDS

FOREST_SIZES = (100, 200, 500)
FOREST_DEPTHS = range(4, 11)
RANDOM_START = 2  # hyperopt's usual twenty random trials would leave five no chance to be guided.
_FOREST: Space = {
    "n_estimators": Choice(FOREST_SIZES),
    "max_depth": Range(min(FOREST_DEPTHS), max(FOREST_DEPTHS), integer=True),
}
_BOOSTER_SIZE: Space = {"trees": Choice((50, 100, 150)), "max_depth": Choice((3, 6, 9))}


def _grid(values: np.ndarray) -> Choice:
    return Choice(tuple(values.tolist()))


GRIDS: dict[str, Space] = {
    "lasso": {"alpha": _grid(np.logspace(-5, 0, 11))},
    "forest": _FOREST,
    "xgboost": {
        "gamma": Choice((5, 10)),
        "learning_rate": Choice((0.1, 0.3, 0.5)),
        **_BOOSTER_SIZE,
    },
    "svm": {"C": _grid(np.linspace(0.01, 5, 20)), "gamma": _grid(np.linspace(0.01, 0.51, 11))},
}
MIXED: dict[str, Space] = {
    "lasso": {"alpha": Range(1e-5, 1)},
    "forest": _FOREST,
    "xgboost": {"gamma": Range(5, 11), "learning_rate": Range(0.1, 0.6), **_BOOSTER_SIZE},
    "svm": {"C": Range(0.01, 5), "gamma": Range(0.01, 0.55)},
}
_FIXED: dict[str, Params] = {
    "lasso": {"view": "linear"},
    "forest": {"extra": False, "one_hot": True},
    "xgboost": {"published": True, "target_units": True},
    "svm": {"view": "linear"},
}


def paper_method(search: Search, options: SearchOptions, workload: Workload) -> Searched:
    trials = options.trials or CONFIGURATIONS * len(MIXED)
    search.run(
        STAGE, PaperSearch(options.sampler or "tpe", options.seed, trials, options.max_depth)
    )
    return Searched(search, sorted(PAPER_BLENDS, key=lambda spec: spec.name != options.method))


class PaperSearch:
    """Takes the four learners in turn, each with its own sampler and an equal share of `trials`."""

    def __init__(self, sampler: str, seed: int, trials: int, max_depth: int | None = None) -> None:
        rng = np.random.default_rng(seed)
        self._left = dict.fromkeys(MIXED, int(np.ceil(trials / len(MIXED))))
        self.trials = sum(self._left.values())
        self._asked: set[str] = set()
        self._samplings = {}
        for family, space in (GRIDS if sampler == "grid" else MIXED).items():
            draws: Sampler = RandomSampler(len(space), rng)
            if sampler == "tpe":
                draws = Tpe(len(space), rng, RANDOM_START)
            build = partial(_params, family, max_depth)
            self._samplings[family] = Sampling(family, space, draws, build)

    def ask(self) -> Proposal | None:
        for family in sorted(self._left, key=lambda name: -self._left[name]):
            if self._left[family] > 0 and (proposal := self._samplings[family].ask()):
                self._left[family] -= 1
                self._asked.add(proposal.configuration.key)
                return proposal
        return None

    def tell(self, trial: Trial) -> None:
        self._samplings[trial.family].tell(trial)
        if trial.configuration.key not in self._asked:  # It is from before a resume.
            self._left[trial.family] -= 1


def _params(family: str, max_depth: int | None, values: Params) -> Params:
    if max_depth and "max_depth" in values:
        values["max_depth"] = min(values["max_depth"], max_depth)
    return {**values, **_FIXED[family]}
