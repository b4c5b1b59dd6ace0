"""The weighted ensemble as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..errors import UserError
from ..options import CustomMember, SearchOptions
from .base import Classifier, Regressor, SelfTuning


class _WeightedEnsemble(SelfTuning):
    """Members tuned together with their weights.

    The parameters are the options of `flexemble.train` of the same names, and:

    members : list of CustomMember, optional
        Any scikit-learn estimators to offer the ensemble besides its own.
    n_jobs : int, optional
        Cores to use, all by default. With one, no process is started.
    random_state : int or RandomState, default 0

    After `fit`: `members_`, `model_`, `leaderboard_`, `score_` and `standard_error_`.
    """

    def __init__(
        self,
        *,
        method: str = "ensemble",
        members: Sequence[CustomMember] | None = None,
        time_budget: float | None = None,
        trials: int | None = None,
        metric: str | None = None,
        folds: int | None = None,
        sampler: str = "tpe",
        max_size: int | None = None,
        max_latency_ms: float | None = None,
        device: str = "cpu",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.members = members
        self.time_budget = time_budget
        self.trials = trials
        self.metric = metric
        self.folds = folds
        self.sampler = sampler
        self.max_size = max_size
        self.max_latency_ms = max_latency_ms
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _options(self) -> SearchOptions:
        if self.method not in ("ensemble", "cowe", "cowe-ith"):
            raise UserError("The method must be ensemble, cowe or cowe-ith.")
        return super()._options()

    @property
    def members_(self) -> pd.DataFrame:
        """Each member's family, weight, own score and parameters, the heaviest first."""
        return pd.DataFrame(self._best.members)


class WeightedEnsembleRegressor(Regressor, _WeightedEnsemble):
    __doc__ = _WeightedEnsemble.__doc__


class WeightedEnsembleClassifier(Classifier, _WeightedEnsemble):
    __doc__ = _WeightedEnsemble.__doc__
