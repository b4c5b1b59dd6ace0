"""Tune flexible boosters and weighted ensembles, track them in MLflow, serve them with BentoML."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import UnfamiliarInputWarning as UnfamiliarInputWarning
    from .errors import UserError as UserError
    from .estimators import FlexibleBoosterClassifier as FlexibleBoosterClassifier
    from .estimators import FlexibleBoosterRegressor as FlexibleBoosterRegressor
    from .estimators import WeightedEnsembleClassifier as WeightedEnsembleClassifier
    from .estimators import WeightedEnsembleRegressor as WeightedEnsembleRegressor
    from .exporting import export as export
    from .monitoring import Evaluation as Evaluation
    from .monitoring import evaluate as evaluate
    from .options import CustomMember as CustomMember
    from .options import Options as Options
    from .runtime.model import Model as Model
    from .tables import read_table as read_table
    from .tracking import load as load
    from .tracking.spark import spark_udf as spark_udf
    from .training import Result as Result
    from .training import train as train

# Imported on first use, so that `--help`, workers and servers pay only for what they need.
_HOMES = {
    "CustomMember": "options",
    "FlexibleBoosterClassifier": "estimators",
    "FlexibleBoosterRegressor": "estimators",
    "Model": "runtime.model",
    "Options": "options",
    "Result": "training",
    "UnfamiliarInputWarning": "errors",
    "UserError": "errors",
    "WeightedEnsembleClassifier": "estimators",
    "WeightedEnsembleRegressor": "estimators",
    "Evaluation": "monitoring",
    "evaluate": "monitoring",
    "export": "exporting",
    "spark_udf": "tracking.spark",
    "load": "tracking",
    "read_table": "tables",
    "train": "training",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
