"""The default ensemble's first configurations, and the spaces in which later ones are found."""

from dataclasses import dataclass

import numpy as np

from ..evaluation.fit import Params
from ..problem.problem import Problem
from ..search.space import Choice, Range, Space
from ..search.trial import Recipe

SMALL_ROWS = 3000
_PAIRS = Choice((0, 6, 12, 24))
_SWITCH = Choice((False, True))
_BOOSTING: Space = {
    "subsample": Range(0.5, 1),
    "colsample_bytree": Range(0.25, 1),
    "min_child_weight": Range(0.1, 30, log=True),
    "reg_lambda": Range(0.01, 30, log=True),
}
SPACES: dict[str, Space] = {
    "xgboost": {
        "learning_rate": Range(0.015, 0.3, log=True),
        "max_depth": Range(2, 10, integer=True),
        **_BOOSTING,
    },
    "flexible": {
        **{f"learning_rate/{end}": Range(0.015, 0.4, log=True) for end in (0, 1)},
        **{f"max_depth/{end}": Range(1, 10, integer=True) for end in (0, 1)},
        "trees": Range(30, 600, log=True, integer=True),
        **_BOOSTING,
    },
    "lightgbm": {
        "learning_rate": Range(0.015, 0.3, log=True),
        "num_leaves": Range(3, 200, log=True, integer=True),
        "min_data_in_leaf": Range(2, 80, log=True, integer=True),
        "feature_fraction": Range(0.2, 1),
        "bagging_fraction": Range(0.5, 1),
        "lambda_l2": Range(0.001, 30, log=True),
        "extra_trees": _SWITCH,
        "one_hot": _SWITCH,
        "pairs": _PAIRS,
    },
    "catboost": {
        "learning_rate": Range(0.03, 0.3, log=True),
        "depth": Range(3, 8, integer=True),
        "l2_leaf_reg": Range(0.3, 20, log=True),
        "random_strength": Range(0.1, 5, log=True),
        "rsm": Range(0.25, 1),
        "pairs": _PAIRS,
    },
    "forest": {
        "max_features": Range(0.1, 1),
        "min_samples_leaf": Range(1, 30, log=True, integer=True),
        "extra": _SWITCH,
        "pairs": _PAIRS,
    },
    "linear": {"C": Range(0.003, 300, log=True), "pairs": _PAIRS},
    "spline": {"C": Range(0.003, 30, log=True), "knots": Choice((4, 12, 32)), "pairs": _PAIRS},
    "kernel": {
        "sharpness": Range(0.4, 4, log=True),
        "noise": Range(0.1, 10, log=True),
        "view": Choice(("linear", "robust", "quantile", "both")),
        "pairs": Choice((0, 6)),
    },
    "network": {
        "width": Range(16, 192, log=True, integer=True),
        "layers": Range(1, 3, integer=True),
        "decay": Range(1e-3, 1, log=True),
        "learning_rate": Range(1e-3, 2e-2, log=True),
        "view": Choice(("robust", "quantile", "hinges")),
    },
}
# The parameter that limits each family's depth.
DEPTHS = {
    "xgboost": "max_depth",
    "flexible": "max_depth",
    "lightgbm": "max_depth",
    "catboost": "depth",
    "forest": "max_depth",
}


@dataclass(frozen=True)
class Portfolio:
    """`haste` multiplies learning rates, where the table is large for the budget."""

    problem: Problem
    haste: float = 1.0

    @property
    def rootable(self) -> bool:
        """Whether the target is never negative and leans to the right."""
        rows = self.problem.rows
        return rows.target.non_negative and not rows.classes and (rows.y**3).mean() > 0.7

    def recipes(self) -> list[Recipe]:
        """In order of gain per second. One of each leaderboard kind comes early."""
        rows = self.problem.rows
        small, narrow = len(rows) <= SMALL_ROWS, len(rows.levels) <= 300
        root = {"power": 0.5} if self.rootable else {}
        leaves = 12 if small else 31
        kernel = narrow and self._kernel(view="both", **root)
        forest = self._forest(extra=True, max_features=0.5, min_samples_leaf=1, pairs=6)
        listed = [
            self._lightgbm(0.07, leaves, 5 if small else 10, pairs=12, **root),
            self._linear("linear", view="linear", C=1.0),
            self._boosted("xgboost", learning_rate=0.09, max_depth=4 if small else 6),
            self._boosted("flexible", learning_rate=[0.16, 0.08], max_depth=[2, 7], trees=100),
            Recipe("prior", {}),
            small and kernel,
            self._network(view="hinges", learning_rate=0.012 if small else 0.005),
            narrow and self._linear("spline", view="hinges", C=0.3, knots=12),
            self._catboost(0.12, 6, pairs=6),
            small and forest,
            self._network(view="robust", learning_rate=0.012 if small else 0.006, **root),
            self._lightgbm(0.12, 5, 5, max_bin=1023, feature_fraction=0.4, pairs=0),
            self._lightgbm(0.08, 2 * leaves, 3, extra_trees=True, feature_fraction=0.8, pairs=6),
            not small and forest,
            narrow and self._kernel(view="linear", pairs=6) if small else kernel,
            small and self._network(view="robust", iterations=300, width=32, decay=0.1),
            self._catboost(0.09, 4 if small else 7, pairs=0, **root),
            self._lightgbm(0.05, 3 * leaves, 10, feature_fraction=0.3, one_hot=True, pairs=24),
            self._forest(extra=False, max_features=0.3, min_samples_leaf=4, pairs=0),
            narrow and self._kernel(view="robust", sharpness=2.0, pairs=6),
            self._network(view="hinges", width=128, knots=24, pairs=6, learning_rate=0.003, **root),
        ]
        recipes = [recipe for recipe in listed if recipe]
        if self.problem.sampled:  # Then one booster trained well beats several cut short.
            recipes[1:] = sorted(recipes[1:], key=lambda r: r.family not in ("linear", "network"))
        return recipes

    def frugal_recipes(self) -> list[Recipe]:
        """Members that say much in few nodes, for when size or latency is limited."""
        return [
            self._lightgbm(0.25, 8, 5, feature_fraction=0.9, pairs=6),
            self._lightgbm(0.5, 4, 5, feature_fraction=1.0, pairs=0),
            self._network(view="robust", width=24),
        ]

    def _rows(self, most: int) -> int:
        """A cap on a member's rows, which is lower past 25 features."""
        return max(most * 25 // max(len(self.problem.rows.levels), 25), 5000)

    def _rate(self, rate: float) -> float:
        return min(rate * self.haste, 0.5)

    @property
    def _bins(self) -> int:
        """On few rows, scanning the bins costs more than filling them."""
        return 63 if len(self.problem.rows) <= SMALL_ROWS else 255

    def _boosted(self, family: str, learning_rate: float | list[float], **params: object) -> Recipe:
        rates = np.vectorize(self._rate)(learning_rate).tolist()
        sampling = {"subsample": 0.85, "colsample_bytree": 0.6}
        penalties = {
            "min_child_weight": 0.3 if self.problem.rows.classes else 1.0,
            "reg_lambda": 1.0,
        }
        fixed = {"stop": True, "trees": 1, "learning_rate": rates, "max_bin": self._bins + 1}
        return Recipe(family, {**fixed, **sampling, **penalties, **params})

    def _lightgbm(self, rate: float, leaves: int, least: int, **params: object) -> Recipe:
        shape = {"learning_rate": self._rate(rate), "num_leaves": leaves, "min_data_in_leaf": least}
        sampling = {"feature_fraction": 0.5, "bagging_fraction": 0.85, "lambda_l2": 1.0}
        plain: Params = {"extra_trees": False, "one_hot": False, "max_bin": self._bins}
        if self.problem.metric.name == "mae":
            plain["objective"] = "l1"
        return Recipe("lightgbm", {**shape, **sampling, **plain, **params})

    def _catboost(self, rate: float, depth: int, **params: object) -> Recipe:
        shape = {"learning_rate": self._rate(rate), "depth": depth, "l2_leaf_reg": 3.0}
        sampling = {"border_count": min(self._bins, 254), "rsm": 0.5, "random_strength": 1.0}
        return Recipe("catboost", {**shape, **sampling, **params})

    def _forest(self, **params: object) -> Recipe:
        return Recipe("forest", {"n_estimators": 60, "rows": self._rows(30_000), **params})

    def _linear(self, family: str, **params: object) -> Recipe:
        if not self.problem.rows.classes:
            del params["C"]
        return Recipe(family, {"pairs": 0, "rows": self._rows(50_000), **params})

    def _kernel(self, **params: object) -> Recipe:
        defaults = {"sharpness": 1.0, "noise": 1.0, "pairs": 0}
        return Recipe("kernel", {"centres": 1000, "rows": self._rows(20_000), **defaults, **params})

    def _network(self, **params: object) -> Recipe:
        shape = {
            "width": 64,
            "layers": 2,
            "decay": 0.1,
            "learning_rate": 0.005,
            "rows": self._rows(200_000),
        }
        return Recipe("network", {**shape, **params})
