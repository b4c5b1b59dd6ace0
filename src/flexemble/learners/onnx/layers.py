"""A network's layers as ONNX."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .graph import Graph

_ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh", "logistic": "Sigmoid", "identity": "Identity"}


class Layer(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray


def write_layers(graph: Graph, value: str, layers: Sequence[Layer], activation: str) -> str:
    """The last layer's margins."""
    for depth, layer in enumerate(layers):
        if depth and activation == "silu":
            value = graph.op("Mul", value, graph.op("Sigmoid", value))
        elif depth:
            value = graph.op(_ACTIVATIONS[activation], value)
        value = graph.dense(value, layer.weights.astype(np.float32), layer.bias)
    return value
