"""Small neural networks."""

from itertools import pairwise

import numpy as np

from ...problem.rows import Rows
from ..estimator_fit import EstimatorFit
from ..family import Family, Workload
from ..features.views import ALL_DERIVED, view_for
from ..fit import Fit, Params, Resources, geometric_checkpoints
from ..onnx.graph import Graph
from ..onnx.layers import Layer, write_layers
from ..space import Choice, Range, Space

BATCH_ROWS = 256
HUBER_WIDTH = 0.3  # Small steps need little smoothing of a kink.
LEAST_BATCHES = 8  # In an epoch, so that a small table still takes several steps.


class Network(Family):
    """Trained by Adam or, given `iterations`, by L-BFGS, which suits small, smooth tables."""

    name = "network"
    learns_quantiles = True

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        if "iterations" not in params:
            return AdamFit(params, rows, resources)
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        network = MLPClassifier if rows.classes else MLPRegressor
        estimator = network(
            hidden_layer_sizes=(params["width"],) * params["layers"],
            activation="tanh",
            solver="lbfgs",
            alpha=params["decay"],
            max_iter=params["iterations"],
            tol=1e-7,
            random_state=resources.seed,
        )
        return EstimatorFit(params, rows, resources, estimator)

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        usual = _usual(workload)
        small = workload.is_small
        wide = {"view": "hinges", "width": 128, "knots": 24, "pairs": 6, "learning_rate": 0.003}
        on_splines = {"view": "hinges", "learning_rate": 0.012 if small else 0.005}
        plain = {"view": "robust", "learning_rate": 0.012 if small else 0.006}
        configurations = {
            70: {**usual, **on_splines},
            110: {**usual, **plain, **workload.root},
            210: {**usual, **wide, **workload.root},
        }
        if small and not workload.rows.loss.quantiles:
            configurations[160] = {**usual, "view": "robust", "iterations": 300, "width": 32}
        if not small:
            deep = {**usual, "view": "quantile", "layers": 3, "pairs": ALL_DERIVED, **workload.root}
            configurations[88] = {**deep, "width": 96, "learning_rate": 0.006}
            configurations[250] = {**deep, "width": 256, "learning_rate": 0.002}  # For long runs.
        return configurations

    def compact_configurations(self, workload: Workload) -> list[Params]:
        return [{**_usual(workload), "view": "robust", "width": 24}]

    def space(self, rows: Rows) -> Space:
        return {
            "width": Range(16, 320, log=True, integer=True),
            "layers": Range(1, 3, integer=True),
            "decay": Range(1e-3, 1, log=True),
            "learning_rate": Range(1e-3, 2e-2, log=True),
            "view": Choice(("robust", "quantile", "hinges")),
        }


def _usual(workload: Workload) -> Params:
    return {
        "width": 64,
        "layers": 2,
        "decay": 0.1,
        "learning_rate": 0.005,
        "rows": workload.row_cap(200_000),
    }


class AdamFit(Fit):
    """AdamW (Loshchilov and Hutter, 2019) on rectified layers. Rounds are epochs.

    It predicts with a moving average of its weights, which is steadier. scikit-learn's network
    has no such average, and spends most of a small step on checks and bookkeeping.
    """

    checkpoints = geometric_checkpoints(2, 300)
    patience = 2  # Its loss is noisier than a booster's.

    def __init__(self, params: Params, rows: Rows, resources: Resources) -> None:
        super().__init__(params, rows, resources)
        self._view = view_for(rows, params)
        self._rng = np.random.default_rng(resources.seed)
        hidden = [params["width"]] * params["layers"]
        widths = [self._view.training.shape[1], *hidden, rows.loss.margin_count]
        self._shapes = list(pairwise(widths))
        # One flat array each, so that a step is a few vector operations whatever the depth.
        size = sum((inputs + 1) * outputs for inputs, outputs in self._shapes)
        self._weights = np.zeros(size, np.float32)
        self._gradient = np.zeros(size, np.float32)
        self._first_moment = np.zeros(size, np.float32)
        self._second_moment = np.zeros(size, np.float32)
        self._average = np.zeros(size, np.float32)
        *hidden_layers, last = self._layers(self._weights)
        for layer in hidden_layers:
            layer.weights[:] = self._rng.normal(0, len(layer.weights) ** -0.5, layer.weights.shape)
        last.bias[:] = rows.prior_margins
        self._epochs = 0
        self._steps = 0

    def grow(self, rounds: int) -> None:
        rows = self.rows
        loss = rows.loss.smoothed(HUBER_WIDTH)
        matrix = self._view.training
        layers = self._layers(self._weights)
        gradients = self._layers(self._gradient)
        targets = rows.margin_targets.astype(np.float32)
        batches = max(min(LEAST_BATCHES, len(rows)), len(rows) // BATCH_ROWS)
        shares = (rows.weights[:, None] * batches / len(rows)).astype(np.float32)
        for _ in range(self._epochs, rounds):
            for batch in np.array_split(self._rng.permutation(len(rows)), batches):
                *inputs, margins = _forward(layers, matrix[batch])
                gradient, _ = loss.derivatives(margins.T, targets[batch].T)
                error = gradient.T.astype(np.float32) * shares[batch]
                _backward(layers, inputs, error, gradients)
                self._step()
        self._epochs = rounds

    def predict(self, rows: Rows) -> np.ndarray:
        margins = _forward(self._layers(self._average), self._view.transform(rows))[-1]
        return self.rows.loss.link.outputs(margins)

    def write(self, graph: Graph) -> str:
        margins = write_layers(graph, self._view.write(graph), self._layers(self._average), "relu")
        return self.rows.loss.link.write(graph, margins)

    def _step(self) -> None:
        rate = self.params["learning_rate"]
        gradient = self._gradient
        self._steps += 1
        gradient += 1e-12  # Keeps dead units' moments from decaying into slow subnormal numbers.
        self._first_moment += 0.1 * (gradient - self._first_moment)
        memory = max(0.02, 1 / self._steps)
        self._second_moment += memory * (gradient * gradient - self._second_moment)
        self._weights *= 1 - rate * self.params["decay"]
        self._weights -= rate * self._first_moment / (np.sqrt(self._second_moment) + 1e-7)
        # This averages over about the last fifth of the steps.
        self._average += 5 / (self._steps + 4) * (self._weights - self._average)

    def _layers(self, flat: np.ndarray) -> list[Layer]:
        """Each layer's weights and bias, as views of `flat`."""
        layers = []
        start = 0
        for inputs, outputs in self._shapes:
            block = flat[start : start + (inputs + 1) * outputs].reshape(-1, outputs)
            layers.append(Layer(weights=block[:-1], bias=block[-1]))
            start += block.size
        return layers


def _forward(layers: list[Layer], matrix: np.ndarray) -> list[np.ndarray]:
    """Each layer's inputs, and last the margins."""
    *hidden, last = layers
    values = [matrix]
    for layer in hidden:
        values.append(np.maximum(values[-1] @ layer.weights + layer.bias, 0))
    return [*values, values[-1] @ last.weights + last.bias]


def _backward(
    layers: list[Layer], inputs: list[np.ndarray], error: np.ndarray, gradients: list[Layer]
) -> None:
    """Fill `gradients`, given the loss's gradient by the margins."""
    for depth in reversed(range(len(layers))):
        np.matmul(inputs[depth].T, error, out=gradients[depth].weights)
        error.sum(axis=0, out=gradients[depth].bias)
        if depth:
            error = np.dot(error, layers[depth].weights.T) * (inputs[depth] > 0)


FAMILIES = [Network()]
