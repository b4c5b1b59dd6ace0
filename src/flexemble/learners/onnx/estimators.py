"""Fitted scikit-learn estimators as ONNX: forests, linear models and networks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, neural_network, tree

from ...problem.losses import log_loss
from .graph import Graph
from .layers import Layer, write_layers
from .libraries import sklearn_tree
from .trees import write_trees

Writer = Callable[[Graph, str, Any], str]


def _write_forest(graph: Graph, inputs: str, forest: Any) -> str:
    members = getattr(forest, "estimators_", [forest])
    trees = [sklearn_tree(member, 1 / len(members)) for member in members]
    return write_trees(graph, inputs, trees, trees[0].values.shape[1])


def _write_linear(graph: Graph, inputs: str, model: Any) -> str:
    # Collinear columns give large weights that cancel, which float32 sums would not survive.
    weights = np.array(model.coef_, dtype=np.float64, ndmin=2).T
    margins = graph.dense(graph.cast(inputs, np.float64), weights, np.array(model.intercept_))
    return _write_outputs(graph, margins, model)


def _write_network(graph: Graph, inputs: str, network: Any) -> str:
    layers = list(map(Layer, network.coefs_, network.intercepts_, strict=True))
    return _write_outputs(graph, write_layers(graph, inputs, layers, network.activation), network)


def _write_outputs(graph: Graph, margins: str, estimator: Any) -> str:
    if not hasattr(estimator, "classes_"):
        return margins
    return log_loss(len(estimator.classes_)).link.write(graph, margins)


_WRITERS: dict[type, Writer] = {
    **dict.fromkeys(
        (
            ensemble.ExtraTreesClassifier,
            ensemble.ExtraTreesRegressor,
            ensemble.RandomForestClassifier,
            ensemble.RandomForestRegressor,
            tree.DecisionTreeClassifier,
            tree.DecisionTreeRegressor,
        ),
        _write_forest,
    ),
    **dict.fromkeys(
        (
            linear_model.ARDRegression,
            linear_model.BayesianRidge,
            linear_model.ElasticNet,
            linear_model.ElasticNetCV,
            linear_model.HuberRegressor,
            linear_model.Lasso,
            linear_model.LassoCV,
            linear_model.LinearRegression,
            linear_model.LogisticRegression,
            linear_model.LogisticRegressionCV,
            linear_model.QuantileRegressor,
            linear_model.Ridge,
            linear_model.RidgeCV,
        ),
        _write_linear,
    ),
    neural_network.MLPClassifier: _write_network,
    neural_network.MLPRegressor: _write_network,
}
SAVABLE = tuple(_WRITERS)


def write_estimator(graph: Graph, inputs: str, estimator: Any) -> str:
    """Values, or probabilities for the classes that the estimator has seen."""
    return _WRITERS[type(estimator)](graph, inputs, estimator)
