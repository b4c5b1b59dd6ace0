"""The score that a model keeps, for `evaluate` to compare later files with."""

from dataclasses import replace

import numpy as np

from ..problem.jackknife import score_with_error
from ..problem.metrics import Metric, metric_of_loss
from .records import Candidate


def with_comparable_record(candidate: Candidate, metric: Metric, y: np.ndarray) -> Candidate:
    """Scored as `evaluate` scores, which has neither the rows' weights nor a user's function."""
    model = candidate.model
    assert model.record is not None
    if metric.function:
        metric = metric_of_loss(metric.training_loss)
    score, error = score_with_error(metric, y, candidate.held_out, model.blend.threshold)
    record = replace(model.record, metric=metric.name, score=score, standard_error=error)
    return replace(candidate, model=replace(model, record=record))
