"""A multilayer perceptron with a learnt scale for each input (Holzmüller and others, 2024)."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ..onnx.graph import Graph
from ..onnx.layers import Layer, write_layers
from .adam import Arrays, Parameter
from .curves import Curves

SCALE_PACE = 8  # Scales learn so much faster, and soon mute the inputs that do not matter.
# Given the loss's gradient by the margins, fills in its gradients by the weights.
Backward = Callable[[np.ndarray, Arrays], None]


class Perceptron:
    """The network's shape. Its methods are given the weights."""

    def __init__(self, widths: Sequence[int], activation: str, curves: Curves | None) -> None:
        """`widths` are those of the matrix, each hidden layer and the margins."""
        self._curves = curves if curves and curves.width else None
        self._plain_width = widths[0]
        self._shapes = list(pairwise([widths[0] + (curves.width if curves else 0), *widths[1:]]))
        self._activation = activation

    def parameters(self, prior: np.ndarray, rng: np.random.Generator) -> dict[str, Parameter]:
        """At the start, it gives every row the `prior` margins."""
        parameters = {"scales": Parameter(np.ones((self._shapes[0][0], 1)), SCALE_PACE, False)}
        if self._curves:
            parameters["rises"] = Parameter(self._curves.random_rises(rng))
        for depth, (inputs, outputs) in enumerate(self._shapes):
            is_last = depth == len(self._shapes) - 1
            spread = 0 if is_last else inputs**-0.5
            parameters[f"weights {depth}"] = Parameter(rng.normal(0, spread, (inputs, outputs)))
            parameters[f"bias {depth}"] = Parameter(prior if is_last else np.zeros(outputs))
        return parameters

    def forward(self, weights: Arrays, matrix: np.ndarray) -> tuple[np.ndarray, Backward]:
        """The rows' margins, and the way back from them."""
        layers = self._layers(weights)
        if curves := self._curves:
            interpolation = curves.interpolation(matrix)
            matrix = np.hstack([matrix, curves.values(interpolation, weights["rises"])])
        inputs = [matrix]
        slopes = []
        for layer in layers[:-1]:
            values, slope = _ACTIVATIONS[self._activation](inputs[-1] @ layer.weights + layer.bias)
            inputs.append(values)
            slopes.append(slope)

        def backward(error: np.ndarray, gradients: Arrays) -> None:
            for depth in reversed(range(len(layers))):
                np.matmul(inputs[depth].T, error, out=gradients[f"weights {depth}"])
                error.sum(axis=0, out=gradients[f"bias {depth}"])
                if depth:
                    error = np.dot(error, layers[depth].weights.T) * slopes[depth - 1]
            by_scaled = gradients["weights 0"]
            gradients["scales"][:, 0] = np.vecdot(by_scaled, weights["weights 0"])
            by_scaled *= weights["scales"]
            if curves:
                by_values = error @ layers[0].weights[self._plain_width :].T
                gradients["rises"][:] = curves.gradient(interpolation, by_values)

        return inputs[-1] @ layers[-1].weights + layers[-1].bias, backward

    def write(self, graph: Graph, weights: Arrays, matrix: str) -> str:
        if self._curves:
            matrix = graph.join(matrix, self._curves.write(graph, matrix, weights["rises"]))
        return write_layers(graph, matrix, self._layers(weights), self._activation)

    def _layers(self, weights: Arrays) -> list[Layer]:
        """The inputs' scales are folded into the first."""
        first, *others = (
            Layer(weights[f"weights {depth}"], weights[f"bias {depth}"])
            for depth in range(len(self._shapes))
        )
        return [Layer(first.weights * weights["scales"], first.bias), *others]


def _relu(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(sums, 0), sums > 0


def _silu(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # The bound keeps the gates clear of subnormal numbers, which are slow.
    gates = 1 / (1 + np.exp(-sums.clip(-20, 20)))
    values = sums * gates
    return values, gates + values * (1 - gates)


_ACTIVATIONS = {"relu": _relu, "silu": _silu}  # Each gives its values and its slopes.
