from functools import partial

import numpy as np
import pytest
from sklearn import metrics as reference

from flexemble import UserError
from flexemble.problem.metrics import find_metric
from flexemble.runtime.encoding import Target

REGRESSION = {
    "rmse": reference.root_mean_squared_error,
    "mse": reference.mean_squared_error,
    "mae": reference.mean_absolute_error,
    "r2": reference.r2_score,
}


@pytest.mark.parametrize("name", REGRESSION)
def test_regression_metrics_match_scikit_learn_in_the_targets_units(name):
    y, noise, weights = np.random.default_rng(0).random((3, 50))
    metric = find_metric(name, Target("y"))
    score = metric.score(metric.loss(y, (y + noise / 4)[:, None], weights), scale=7)
    assert score == pytest.approx(
        REGRESSION[name](7 * y, 7 * (y + noise / 4), sample_weight=weights)
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_classification_metrics_match_scikit_learn(classes):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(classes, size=200), rng.random(200)
    outputs = rng.dirichlet(np.ones(classes), 12)[rng.integers(12, size=200)]  # With ties.
    ranks, labels = outputs[:, 1] if classes == 2 else outputs, outputs.argmax(axis=1)
    expected = {
        "logloss": (reference.log_loss, outputs),
        "brier": (reference.brier_score_loss, ranks),
        "accuracy": (reference.accuracy_score, labels),
        "error": (reference.zero_one_loss, labels),
        "balanced_accuracy": (reference.balanced_accuracy_score, labels),
        "f1": (partial(reference.f1_score, average="binary" if classes == 2 else "macro"), labels),
        "auc": (partial(reference.roc_auc_score, multi_class="ovr"), ranks),
        "average_precision": (reference.average_precision_score, ranks),
    }
    for name, (function, predictions) in expected.items():
        metric = find_metric(name, Target("y", tuple(range(classes))))
        score = metric.score(metric.loss(y, outputs, weights))
        assert score == pytest.approx(function(y, predictions, sample_weight=weights)), name


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("name", ["f1", "accuracy", "balanced_accuracy"])
def test_no_threshold_beats_the_tuned_one(name, positive):
    rng = np.random.default_rng(1)
    chance, weights = rng.beta(1, 4, 300), rng.random(300)
    y, outputs = (rng.random(300) < chance).astype(int), np.column_stack([1 - chance, chance])
    metric = find_metric(name, Target("y", (0, 1), positive))
    tuned = metric.loss(y, outputs, weights, metric.best_threshold(y, outputs, weights))
    every = [metric.loss(y, outputs, weights, cut) for cut in outputs[:, positive]]
    assert tuned == pytest.approx(min(every))


def test_a_metric_of_the_other_task_is_refused():
    with pytest.raises(UserError, match="rmse, mse, mae, r2"):
        find_metric("auc", Target("y"))
