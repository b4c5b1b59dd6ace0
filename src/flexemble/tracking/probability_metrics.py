"""The metrics of `mlflow.models.evaluate` that need probabilities, under MLflow's names."""

from typing import Any

import numpy as np
from mlflow import MlflowClient
from mlflow.models import EvaluationResult

from ..problem.metrics import find_metric
from ..tables.targets import find_class

_NAMES = {"roc_auc": "auc", "precision_recall_auc": "average_precision", "log_loss": "logloss"}


def log_probability_metrics(pyfunc: Any, dataset: Any, run_id: str) -> EvaluationResult | None:
    """None for a regressor, or where the table has a class that the model does not know."""
    model = pyfunc.get_raw_model()
    labels, codes = np.unique(dataset.labels_data, return_inverse=True)
    positions = [find_class(model.target.classes, label) for label in labels.tolist()]
    if None in positions:
        return None
    y = np.array(positions)[codes]
    probabilities = model.predict_proba(dataset.features_data)
    scores = {}
    for theirs, ours in _NAMES.items():
        metric = find_metric(ours, model.target)
        scores[theirs] = metric.score(metric.loss(y, probabilities))
        MlflowClient().log_metric(run_id, theirs, scores[theirs])
    return EvaluationResult(scores, {})
