"""What the four estimators share: scikit-learn's conventions around one `Tuner`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ..learners.fit import Params
from ..options import SearchOptions
from ..tuner import Tuner
from .table import training_table


class SelfTuning(BaseEstimator):
    random_state: Any
    n_jobs: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, then fit the winner on every row. A data frame may hold text, dates and gaps.

        Rows that share a value of `groups` stay in one fold.
        """
        classifying = is_classifier(self)
        y = validate_data(self, y=y, y_numeric=not classifying)
        frame = self._frame(X, reset=True)
        check_consistent_length(frame, y, groups)
        weights = _check_sample_weight(sample_weight, y, dtype=float, ensure_non_negative=True)
        if classifying:
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
        table = training_table(frame, y, weights, groups, getattr(self, "classes_", None))
        with Tuner(self._options(), standalone=True) as tuner:
            outcome = tuner.fit(table, schedule=self._schedule())
        self._best = outcome.best
        self.model_, self.leaderboard_ = outcome.best.model, outcome.leaderboard
        self.score_, self.standard_error_ = outcome.best.score, outcome.best.standard_error
        return self

    def _options(self) -> SearchOptions:
        keywords = self.get_params(deep=False)
        seed = keywords.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        jobs = keywords.pop("n_jobs")
        keywords.pop("schedule", None)
        keywords.setdefault("method", "ensemble")
        return SearchOptions.parse(**keywords, seed=seed, jobs=None if jobs == -1 else jobs)

    def _schedule(self) -> Params | None:
        return None

    def _frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
        else:
            least = 2 if reset else 1
            checks = {"ensure_all_finite": False, "ensure_min_samples": least, "dtype": float}
            frame = pd.DataFrame(validate_data(self, X, reset=reset, **checks))
        numbered = [f"x{position}" for position in range(frame.shape[1])]
        return frame.set_axis(getattr(self, "feature_names_in_", numbered), axis=1)

    def _rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        return self._frame(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        # Under a time budget, the clock decides how many trials there are.
        tags.non_deterministic = getattr(self, "trials", None) is None
        return tags


class Regressor(RegressorMixin, SelfTuning):
    def predict(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self.model_.predict(rows)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Lower and upper bounds, (rows, 2)."""
        rows = self._rows(X)
        return self.model_.predict_interval(rows, coverage)


class Classifier(ClassifierMixin, SelfTuning):
    def predict(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        order = np.searchsorted(self.model_.classes_, self.model_.predict(rows))
        return self.classes_[order]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities, in the order of `classes_`."""
        rows = self._rows(X)
        return self.model_.predict_proba(rows)
