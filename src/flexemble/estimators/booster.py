"""The flexible booster as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ..errors import UserError
from ..learners.boosting.schedule import parse_schedule
from ..learners.fit import Params
from .base import Classifier, Regressor, SelfTuning

if TYPE_CHECKING:
    import xgboost


class _FlexibleBooster(SelfTuning):
    """One XGBoost model with hyperparameters per tree.

    The parameters are the options of `flexemble.train` of the same names, and:

    schedule : data frame, list of dicts or dict, optional
        Fit these values per tree instead of searching, as in `{"learning_rate": [0.3, 0.5, 0.9]}`.
    n_jobs : int, optional
        Cores to use, all by default. With one, no process is started.
    random_state : int or RandomState, default 0

    After `fit`: `schedule_`, `booster_`, `model_`, `leaderboard_`, `score_` and `standard_error_`.
    """

    def __init__(
        self,
        max_trees: int | None = None,
        *,
        max_depth: int | None = None,
        method: str = "flexible",
        schedule: Any = None,
        time_budget: float | None = None,
        trials: int | None = None,
        metric: str | None = None,
        folds: int | None = None,
        sampler: str = "tpe",
        scenario: int | None = None,
        ranges: dict[str, tuple[float, float]] | None = None,
        rounding: float | None = None,
        tree_groups: int | None = None,
        max_size: int | None = None,
        max_latency_ms: float | None = None,
        device: str = "cpu",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.max_trees = max_trees
        self.max_depth = max_depth
        self.method = method
        self.schedule = schedule
        self.time_budget = time_budget
        self.trials = trials
        self.metric = metric
        self.folds = folds
        self.sampler = sampler
        self.scenario = scenario
        self.ranges = ranges
        self.rounding = rounding
        self.tree_groups = tree_groups
        self.max_size = max_size
        self.max_latency_ms = max_latency_ms
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _schedule(self) -> Params | None:
        if self.method not in ("flexible", "traditional", "holistic", "incremental"):
            raise UserError("The method must be flexible, traditional, holistic or incremental.")
        if self.schedule is None:
            return None
        return parse_schedule(self.schedule, self.max_trees, self.max_depth)

    @property
    def schedule_(self) -> pd.DataFrame:
        """Each tree's parameters, a row per tree."""
        return self._best.schedule

    @property
    def booster_(self) -> "xgboost.Booster":
        """The stock XGBoost model. It takes `model_.encode(X)`: ordinary numbers as they are."""
        import xgboost

        booster = xgboost.Booster(model_file=bytearray(self.model_.booster or b""))
        if not hasattr(self, "feature_names_in_"):  # The columns' names are only ours.
            booster.feature_names = None
        return booster


class FlexibleBoosterRegressor(Regressor, _FlexibleBooster):
    __doc__ = _FlexibleBooster.__doc__


class FlexibleBoosterClassifier(Classifier, _FlexibleBooster):
    __doc__ = _FlexibleBooster.__doc__
