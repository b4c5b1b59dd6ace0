"""The flexible booster as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ..learners.boosting.schedule import parse_schedule
from ..learners.fit import Params
from ..options.search import BOOSTER_METHODS
from .base import SHARED_ATTRIBUTES, Classifier, Regressor, SelfTuning
from .parameters import constructor, docstring, for_classes, for_values, parameters_for

if TYPE_CHECKING:
    import xgboost

_SCHEDULE = (
    "schedule",
    None,
    "A data frame, list of dicts or dict of values per tree, to fit instead of searching.",
)
_PARAMETERS = [*parameters_for(BOOSTER_METHODS), _SCHEDULE]
_DESCRIPTION = f"""{SHARED_ATTRIBUTES}
schedule_ : DataFrame
    Each tree's parameters.
booster_ : xgboost.Booster

Examples
--------
>>> tuned = {{name}}(max_trees=10, time_budget=10).fit(X, y)
>>> by_hand = {{name}}(schedule={{{{"learning_rate": [0.3, 0.5, 0.9]}}}}).fit(X, y)
"""


class _FlexibleBooster(SelfTuning):
    methods = BOOSTER_METHODS
    schedule: Any
    max_trees: int | None
    max_depth: int | None

    def _schedule(self) -> Params | None:
        if self.schedule is None:
            return None
        return parse_schedule(self.schedule, self.max_trees, self.max_depth)

    @property
    def schedule_(self) -> pd.DataFrame:
        """Each tree's parameters, a row per tree."""
        return self._winner.schedule

    @property
    def booster_(self) -> xgboost.Booster:
        """The stock XGBoost model. It takes `model_.encode(X)`: ordinary numbers as they are."""
        import xgboost

        booster = xgboost.Booster(model_file=bytearray(self.model_.booster or b""))
        if not hasattr(self, "feature_names_in_"):  # The columns' names are only ours.
            booster.feature_names = None
        return booster


class FlexibleBoosterRegressor(Regressor, _FlexibleBooster):
    __init__ = constructor(for_values(_PARAMETERS), positional="max_trees")
    __doc__ = docstring(
        "One XGBoost regressor with hyperparameters per tree, which tunes itself in `fit`.",
        for_values(_PARAMETERS),
        _DESCRIPTION.format(name="FlexibleBoosterRegressor"),
    )


class FlexibleBoosterClassifier(Classifier, _FlexibleBooster):
    __init__ = constructor(for_classes(_PARAMETERS), positional="max_trees")
    __doc__ = docstring(
        "One XGBoost classifier with hyperparameters per tree, which tunes itself in `fit`.",
        for_classes(_PARAMETERS),
        _DESCRIPTION.format(name="FlexibleBoosterClassifier"),
    )
