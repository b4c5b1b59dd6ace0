"""The default ensemble's search: a portfolio, then neighbours of the members that earn weight."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..boosting.spaces import gather
from ..evaluation.fit import Params
from ..search.space import Choice, Space, mutate
from ..search.strategies import Listed
from ..search.trial import Recipe, Trial
from .portfolio import DEPTHS, SPACES, Portfolio

EXPLORATION = 0.25  # The share of proposals that start from a family's best, weighted or not.
MOST_TRIALS = 300  # Beyond this, more members only give the weights more to overfit.
PATIENCE = 30  # Trials that earn no weight, beyond as many as it took to find the last that did.


class MemberSearch:
    """`weigh` gives the present ensemble's trials and weights.

    With `timed`, cost counts too, and the search ends once the ensemble has settled.
    """

    def __init__(
        self,
        portfolio: Portfolio,
        first: list[Recipe],
        custom: Mapping[str, Space],
        weigh: Callable[[], list[tuple[Trial, float]]],
        max_depth: int | None,
        timed: bool,
    ) -> None:
        self._weigh, self._max_depth, self._timed = weigh, max_depth, timed
        self._listed = Listed(map(self._limited, first))
        self._rng = np.random.default_rng(portfolio.problem.seed)
        self._spaces = {**SPACES, **custom}
        for family, space in SPACES.items():
            if not portfolio.problem.rows.classes:
                space = {name: dimension for name, dimension in space.items() if name != "C"}
            if portfolio.rootable and family not in ("xgboost", "flexible"):
                space = {**space, "power": Choice((1, 0.5, 0.25))}
            self._spaces[family] = space
        self._best: dict[str, Trial] = {}
        self._tried: set[str] = set()

    def ask(self) -> Recipe | None:
        recipe = self._listed.ask() or self._neighbour()
        if recipe:
            self._tried.add(recipe.key)
        return recipe

    def tell(self, trial: Trial) -> None:
        self._listed.tell(trial)
        self._tried.add(trial.recipe.key)
        best = self._best.get(trial.recipe.family)
        if trial.status == "complete" and (best is None or trial.loss < best.loss):
            self._best[trial.recipe.family] = trial

    @property
    def _settled(self) -> bool:
        newest = max((trial.number for trial, _ in self._weigh()), default=0)
        return len(self._tried) >= min(2 * newest + PATIENCE, MOST_TRIALS)

    def _neighbour(self) -> Recipe | None:
        if not self._best or (self._timed and self._settled):
            return None
        share = EXPLORATION / len(self._best)
        parents = [(trial, share) for trial in self._best.values()]
        parents += [(t, w * (1 - EXPLORATION)) for t, w in self._weigh() if t.stage == "members"]
        parents = [(t, w) for t, w in parents if self._spaces.get(t.recipe.family)]
        odds = np.array([w / (t.seconds + 0.3) ** 0.5 if self._timed else w for t, w in parents])
        for _ in range(30 if parents else 0):
            parent = parents[self._rng.choice(len(parents), p=odds / odds.sum())][0].recipe
            space = self._spaces[parent.family]
            values = {"power": 1} if "power" in space else {}
            values.update(_spread(parent.params) if parent.family == "flexible" else parent.params)
            recipe = self._limited(Recipe(parent.family, gather(mutate(space, values, self._rng))))
            if recipe.key not in self._tried:
                return recipe
        return None

    def _limited(self, recipe: Recipe) -> Recipe:
        name = DEPTHS.get(recipe.family)
        if not (name and self._max_depth):
            return recipe
        depth = np.minimum(recipe.params.get(name, self._max_depth), self._max_depth)
        return Recipe(recipe.family, {**recipe.params, name: depth.tolist()})


def _spread(params: Params) -> dict[str, Any]:
    """The inverse of `gather`."""
    lists = {name: value for name, value in params.items() if isinstance(value, list)}
    ends = {f"{name}/{i}": item for name, items in lists.items() for i, item in enumerate(items)}
    return {**{name: value for name, value in params.items() if name not in lists}, **ends}
