"""The weighted ensemble as a scikit-learn estimator."""

import pandas as pd

from ..options.search import PAPER_METHODS
from .base import SHARED_ATTRIBUTES, Classifier, Regressor, SelfTuning
from .parameters import constructor, docstring, for_classes, for_values, parameters_for

_METHODS = ("ensemble", *PAPER_METHODS)
_PARAMETERS = parameters_for(_METHODS, leave_out=["max_trees"])
_DESCRIPTION = f"""{SHARED_ATTRIBUTES}
members_ : DataFrame
    Each member's family, weight, own score and parameters.

Examples
--------
>>> ensemble = {{name}}(time_budget=10).fit(X, y)
>>> ensemble.members_[["family", "weight"]]
"""


class _WeightedEnsemble(SelfTuning):
    methods = _METHODS

    @property
    def members_(self) -> pd.DataFrame:
        """Each member's family, weight, own score and parameters, the heaviest first."""
        return pd.DataFrame(self._winner.members)


class WeightedEnsembleRegressor(Regressor, _WeightedEnsemble):
    __init__ = constructor(for_values(_PARAMETERS))
    __doc__ = docstring(
        "Regressors tuned together with their weights, in `fit`.",
        for_values(_PARAMETERS),
        _DESCRIPTION.format(name="WeightedEnsembleRegressor"),
    )


class WeightedEnsembleClassifier(Classifier, _WeightedEnsemble):
    __init__ = constructor(for_classes(_PARAMETERS))
    __doc__ = docstring(
        "Classifiers tuned together with their weights, in `fit`.",
        for_classes(_PARAMETERS),
        _DESCRIPTION.format(name="WeightedEnsembleClassifier"),
    )
