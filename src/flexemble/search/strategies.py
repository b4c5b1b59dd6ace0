"""The two general strategies: a fixed list, and an optimiser over a space."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..evaluation.fit import Cost, Params
from .optimisers import Optimiser
from .space import Space, values_at
from .trial import Recipe, Trial

_DRAWS = 30  # After this many more repeats in a row, a discrete space counts as exhausted.


class Listed:
    def __init__(self, recipes: Iterable[Recipe]) -> None:
        self._waiting = {recipe.key: recipe for recipe in recipes}

    def ask(self) -> Recipe | None:
        return self._waiting.pop(next(iter(self._waiting))) if self._waiting else None

    def tell(self, trial: Trial) -> None:
        self._waiting.pop(trial.recipe.key, None)


class Tuning:
    """Tunes one family. `build` turns the space's values into its parameters.

    With `race`, a trial is dropped once its first folds trail the best trial's.
    """

    def __init__(
        self,
        family: str,
        space: Space,
        optimiser: Optimiser,
        build: Callable[[dict[str, Any]], Params] = dict,
        race: bool = False,
        limit: Cost | None = None,
    ) -> None:
        self._family, self._space, self._optimiser = family, space, optimiser
        self._build, self._race, self._limit = build, race, limit or Cost()
        self._losses: dict[str, float | None] = {}
        self.best: Trial | None = None

    def ask(self) -> Recipe | None:
        best = self.best if self._race else None
        rival = best.scores.fold_losses if best and self._penalised(best) == best.loss else ()
        # After a resume, a random sampler first draws again everything that it drew before.
        for _ in range(_DRAWS + len(self._losses)):
            point = self._optimiser.ask()
            params = self._build(values_at(self._space, point))
            recipe = Recipe(self._family, params, tuple(point.tolist()), rival)
            if recipe.key not in self._losses:
                self._losses[recipe.key] = None
                return recipe
            if (known := self._losses[recipe.key]) is not None:
                self._optimiser.tell(point, known)
        return None

    def tell(self, trial: Trial) -> None:
        loss = self._losses[trial.recipe.key] = self._penalised(trial)
        self._optimiser.tell(np.array(trial.recipe.point), loss)
        if trial.status == "complete" and (not self.best or loss < self._penalised(self.best)):
            self.best = trial

    def _penalised(self, trial: Trial) -> float:
        """Over the limits is worse than anything within them, and further over is worse still."""
        cost, limit = trial.cost, self._limit
        if cost and not cost.within(limit):
            return 1e6 * max(cost.size / limit.size, cost.latency_ms / limit.latency_ms)
        return min(trial.loss, 1e30)
