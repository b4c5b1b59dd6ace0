"""What the four estimators share: scikit-learn's conventions around one `Tuner`."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ..errors import UserError
from ..learners.fit import Params
from ..options import SearchOptions
from ..problem.loading import with_rarer_positive
from ..runtime.model import Model
from ..tuner import Tuner
from .sparse import batches, fullest_columns
from .table import exposed, training_table

SHARED_ATTRIBUTES = """
Attributes
----------
model_ : flexemble.Model
leaderboard_ : DataFrame
score_, standard_error_ : float
    The metric on new rows, as estimated from the folds."""


class SelfTuning(BaseEstimator):
    methods: tuple[str, ...]
    method: str
    random_state: Any
    n_jobs: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, then fit the winner on every row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, columns)
            A data frame may hold text, dates and gaps.
        y : array of shape (rows,)
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            Rows that share a value stay in one fold.
        """
        classifying = is_classifier(self)
        y = validate_data(self, y=y, y_numeric=not classifying)
        frame = self._frame(X, reset=True)
        check_consistent_length(frame, y, groups)
        weights = _check_sample_weight(sample_weight, y, dtype=float, ensure_non_negative=True)
        if classifying:
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
        options = self._options()
        positive = getattr(self, "positive", None)
        classes = getattr(self, "classes_", None)
        # A splitter counts on the rows' own order, and a function may not take copies as weights.
        as_given = bool(options.splitter) or callable(options.metric)
        table = training_table(frame, y, weights, groups, classes, positive, as_given)
        if (exposure := getattr(self, "exposure", None)) is not None:
            table = exposed(table, exposure)
        if positive is None:
            table = with_rarer_positive(table, options.metric, bool(options.decision_rule))
        with Tuner(options, standalone=True) as tuner:
            outcome = tuner.fit(table, schedule=self._schedule())
        if outcome.best.unmet_rule:
            raise UserError(outcome.best.unmet_rule)
        self._winner = outcome.best
        self.model_ = outcome.best.model
        self.leaderboard_ = outcome.leaderboard
        self.score_ = outcome.best.score
        self.standard_error_ = outcome.best.standard_error
        return self

    def _options(self) -> SearchOptions:
        if self.method not in self.methods:
            raise UserError(f"The method must be one of {', '.join(self.methods)}.")
        parameters = self.get_params(deep=False)
        keywords = {name: parameters.get(name) for name in SearchOptions.model_fields}
        if keywords["metric"] is None and parameters.get("exposure") is not None:
            keywords["metric"] = "poisson"
        keywords["jobs"] = None if self.n_jobs == -1 else self.n_jobs
        keywords["seed"] = self.random_state
        if not isinstance(self.random_state, int | np.integer):
            keywords["seed"] = check_random_state(self.random_state).randint(2**31)
        return SearchOptions.parse(**keywords)

    def _schedule(self) -> Params | None:
        return None

    def _frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
        else:
            least = 2 if reset else 1
            checks = {"ensure_all_finite": False, "ensure_min_samples": least, "dtype": float}
            frame = validate_data(self, X, reset=reset, accept_sparse="csr", **checks)
        numbered = [f"x{position}" for position in range(frame.shape[1])]
        names = np.asarray(getattr(self, "feature_names_in_", numbered), object)
        if not sparse.issparse(frame):
            if reset:
                self._used_columns = np.arange(len(names))
            return pd.DataFrame(frame).set_axis(names, axis=1)
        if reset:
            self._used_columns = fullest_columns(frame)
        used = self._used_columns
        return pd.DataFrame(frame[:, used].toarray(), columns=names[used], copy=False)

    def _predicted(self, X: Any, predict: Callable[[Model, pd.DataFrame], Any]) -> np.ndarray:
        check_is_fitted(self, "model_")
        if not sparse.issparse(X) or X.ndim != 2 or not X.shape[0]:
            return predict(self.model_, self._frame(X))
        parts = batches(X.tocsr(), len(self._used_columns))
        return np.concatenate([predict(self.model_, self._frame(part)) for part in parts])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        # Under a time budget, the clock decides how many trials there are.
        tags.non_deterministic = getattr(self, "trials", None) is None
        return tags


class Regressor(RegressorMixin, SelfTuning):
    def predict(self, X: Any) -> np.ndarray:
        return self._predicted(X, Model.predict)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Lower and upper bounds, (rows, 2)."""
        return self._predicted(X, partial(Model.predict_interval, coverage=coverage))

    def predict_quantiles(self, X: Any) -> np.ndarray:
        """(rows, quantiles), for the `quantiles` that it was given, in ascending order."""
        return self._predicted(X, Model.predict_quantiles)


class Classifier(ClassifierMixin, SelfTuning):
    def predict(self, X: Any) -> np.ndarray:
        labels = self._predicted(X, Model.predict)
        return self.classes_[np.searchsorted(self.model_.classes_, labels)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities, in the order of `classes_`."""
        return self._predicted(X, Model.predict_proba)
