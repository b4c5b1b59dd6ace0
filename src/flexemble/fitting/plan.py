"""What every method's plan shares: a budget to divide, and the candidates that it yields."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from ..ensemble.choices import Choice, Pool
from ..search.loop import Search
from ..search.strategies import Listed
from ..search.trial import Recipe, Strategy, Trial


@dataclass(frozen=True)
class Entry:
    """A place on the leaderboard: which trials compete for it, and how a model is made of them."""

    name: str
    admits: Callable[[Trial], bool]
    choice: Choice = Pool.single


def of_stage(*stages: str) -> Callable[[Trial], bool]:
    return lambda trial: trial.stage in stages


@dataclass
class Budget:
    """What is left for searching: a number of trials, or the time until `end()`."""

    search: Search
    trials: int | None
    end: Callable[[], float]

    def spend(self, stage: str, strategy: Strategy, share: float = 1.0) -> None:
        """Give a stage this share of what is left, and at least one trial."""
        if self.trials is not None:
            count = max(1, round(self.trials * share))
            self.search.run(stage, strategy, count)
            self.trials -= sum(trial.stage == stage for trial in self.search.trials)
        else:
            started = monotonic()
            self.search.run(stage, strategy, None, lambda: started + (self.end() - started) * share)

    def spend_on(self, stage: str, recipe: Recipe) -> None:
        self.spend(stage, Listed([recipe]), 0 if self.trials is not None else 1)


def untuned(trees: int | None = None, max_depth: int | None = None) -> Recipe:
    """XGBoost as it comes: 100 trees of depth 6, unless limits say less."""
    depth = min(6, max_depth or 6)
    return Recipe(
        "xgboost", {"trees": min(100, trees or 100), "learning_rate": 0.3, "max_depth": depth}
    )
