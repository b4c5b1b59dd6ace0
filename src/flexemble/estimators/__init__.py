"""scikit-learn estimators that tune themselves in `fit`, and never touch MLflow."""

from .booster import FlexibleBoosterClassifier, FlexibleBoosterRegressor
from .ensemble import WeightedEnsembleClassifier, WeightedEnsembleRegressor

__all__ = [
    "FlexibleBoosterClassifier",
    "FlexibleBoosterRegressor",
    "WeightedEnsembleClassifier",
    "WeightedEnsembleRegressor",
]
