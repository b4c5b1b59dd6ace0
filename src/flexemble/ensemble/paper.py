"""The learners and ranges of Shahhosseini, Hu and Pham (2019)."""

import numpy as np

from ..evaluation.fit import Params
from ..search.optimisers import RandomSearch, Tpe
from ..search.space import Choice, Range, Space
from ..search.strategies import Tuning
from ..search.trial import Recipe, Trial

CONFIGURATIONS = 5  # Per learner.
_TREES, _DEPTHS = (100, 200, 500), range(4, 11)
_FOREST: Space = {
    "n_estimators": Choice(_TREES),
    "max_depth": Range(min(_DEPTHS), max(_DEPTHS), integer=True),
}
_SIZES: Space = {"trees": Choice((50, 100, 150)), "max_depth": Choice((3, 6, 9))}


def _grid(values: np.ndarray) -> Choice:
    return Choice(tuple(values.tolist()))


GRIDS: dict[str, Space] = {
    "lasso": {"alpha": _grid(np.logspace(-5, 0, 11))},
    "forest": _FOREST,
    "xgboost": {"gamma": Choice((5, 10)), "learning_rate": Choice((0.1, 0.3, 0.5)), **_SIZES},
    "svm": {"C": _grid(np.linspace(0.01, 5, 20)), "gamma": _grid(np.linspace(0.01, 0.51, 11))},
}
MIXED: dict[str, Space] = {
    "lasso": {"alpha": Range(1e-5, 1)},
    "forest": _FOREST,
    "xgboost": {"gamma": Range(5, 11), "learning_rate": Range(0.1, 0.6), **_SIZES},
    "svm": {"C": Range(0.01, 5), "gamma": Range(0.01, 0.55)},
}
_FIXED: dict[str, Params] = {
    "lasso": {"view": "linear"},
    "forest": {"extra": False, "one_hot": True},
    "xgboost": {"published": True, "target_units": True},
    "svm": {"view": "linear"},
}
_UNSAVED: dict[str, Params] = {
    "svm": {"exact": True},
    "forest": {"within": [list(_TREES), list(_DEPTHS)]},
}


class PaperSearch:
    """Takes the four learners in turn, each with its own optimiser and `each` configurations.

    Without `saved`, the machines are exact and the forests share their trees.
    """

    def __init__(
        self, sampler: str, seed: int, each: int, max_depth: int | None = None, saved: bool = True
    ) -> None:
        rng = np.random.default_rng(seed)
        self._tunings, self._left = {}, dict.fromkeys(MIXED, each)
        for family, space in (GRIDS if sampler == "grid" else MIXED).items():
            fixed = {**_FIXED[family], **({} if saved else _UNSAVED.get(family, {}))}

            def build(values: Params, fixed: Params = fixed) -> Params:
                if max_depth and "max_depth" in values:
                    values["max_depth"] = min(values["max_depth"], max_depth)
                return {**values, **fixed}

            # hyperopt's usual twenty random trials would leave five no chance to be guided.
            guided = sampler == "tpe"
            optimiser = Tpe(len(space), rng, 2) if guided else RandomSearch(len(space), rng)
            self._tunings[family] = Tuning(family, space, optimiser, build)
        self._asked: set[str] = set()

    def ask(self) -> Recipe | None:
        for family in sorted(self._left, key=lambda name: -self._left[name]):
            if self._left[family] > 0 and (recipe := self._tunings[family].ask()):
                self._left[family] -= 1
                self._asked.add(recipe.key)
                return recipe
        return None

    def tell(self, trial: Trial) -> None:
        self._tunings[trial.recipe.family].tell(trial)
        if trial.recipe.key not in self._asked:
            self._left[trial.recipe.family] -= 1
