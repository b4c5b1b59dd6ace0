"""The two walks of docs/architecture.md: a new family, and a new loss."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from flexemble.learners import families
from flexemble.problem import metrics
from flexemble.problem.losses import Loss

NEW_FAMILY = """
from flexemble.learners.estimator_fit import EstimatorFit
from flexemble.learners.family import Family
from flexemble.learners.space import Range


class Stump(Family):
    name = "tree"

    def new_fit(self, params, rows, resources):
        from sklearn.tree import DecisionTreeRegressor

        return EstimatorFit(params, rows, resources, DecisionTreeRegressor(**params))

    def first_configurations(self, workload):
        return {1: {"max_depth": 3}}

    def space(self, rows):
        return {"max_depth": Range(1, 8, integer=True)}


FAMILIES = [Stump()]
"""


def test_one_new_module_is_enough_for_a_family_to_be_tried_and_saved(
    fit_table, make_frame, tmp_path, monkeypatch
):
    (tmp_path / "tree.py").write_text(NEW_FAMILY)
    monkeypatch.setattr(families, "__path__", [*families.__path__, str(tmp_path)])
    outcome = fit_table(make_frame(), method="ensemble", trials=1)
    assert [member.family for member in outcome.best.members] == ["tree"]
    assert outcome.best.score < outcome.baseline_score and outcome.best.size > 0


@dataclass(frozen=True)
class PseudoHuber(Loss):
    metric_name = "huber"
    predicts_mean = False
    lightgbm_objective = "huber"
    xgboost_objective = "reg:pseudohubererror"
    catboost_objective = "Huber:delta=1"

    def derivatives(self, margins, targets):
        hessian = 1 / np.hypot(1, margins - targets)
        return (margins - targets) * hessian, hessian

    def working_response(self, y, blended):
        return y, 1 / np.hypot(1, blended - y)


def pseudo_huber(y, outputs, weightings, _):
    return weightings @ (np.hypot(1, outputs[:, 0] - y) - 1) / weightings.sum(axis=1)


@pytest.mark.parametrize("options", [{"trials": 10}, {"trials": 6, "max_trees": 8}])
def test_a_class_and_a_metric_are_enough_for_a_loss_to_be_trained_on(
    fit_table, monkeypatch, options
):
    huber = metrics.Metric("huber", "regression", pseudo_huber, training_loss=PseudoHuber())
    monkeypatch.setitem(metrics.METRICS, "huber", huber)
    a = np.random.default_rng(0).normal(size=600)
    frame = pd.DataFrame({"a": a, "y": np.sign(a) + np.where(np.arange(600) % 20, 0, 40)})
    outcome = fit_table(frame, metric="huber", **options)
    assert not [trial.error for trial in outcome.trials if trial.error]
    # The outliers would lift a mean by 2.
    assert outcome.best.model.predict(frame).mean() < np.sign(a).mean() + 1.2
