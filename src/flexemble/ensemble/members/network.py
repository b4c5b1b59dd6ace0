"""A small neural network as a member."""

from itertools import pairwise

import numpy as np

from ...evaluation.fit import Fit, Params, from_margins, geometric_checkpoints, prior_margins
from ...export.graph import Graph
from ...export.layers import write_layers
from ...problem.problem import Rows
from .views import view_for


def network(params: Params, rows: Rows, seed: int) -> Fit:
    """Trained by Adam, or, given `iterations`, by L-BFGS, which suits small, smooth tables."""
    if "iterations" not in params:
        return AdamFit(params, rows, seed)
    from .sklearn import smooth_network  # Slow to import, and a teacher does without it.

    return smooth_network(params, rows, seed)


class AdamFit(Fit):
    """AdamW (Loshchilov and Hutter, 2019) on rectified layers. Rounds are epochs.

    It predicts with a moving average of its weights, which is steadier. scikit-learn's network
    has no such average, and spends most of a small step on checks and bookkeeping.
    """

    checkpoints = geometric_checkpoints(2, 300)
    patience = 2

    def __init__(self, params: Params, rows: Rows, seed: int) -> None:
        super().__init__(params, rows, seed)
        self._view, self._rng = view_for(rows, params), np.random.default_rng(seed)
        hidden = [params["width"]] * params["layers"]
        self._shapes = list(pairwise([self._view.training.shape[1], *hidden, rows.margins]))
        # One flat array each, so that a step is a few vector operations whatever the depth.
        size = sum((inputs + 1) * outputs for inputs, outputs in self._shapes)
        self._state = np.zeros((5, size), dtype=np.float32)
        for weights, _ in (layers := self._layers(self._state[0]))[:-1]:
            weights[:] = self._rng.normal(0, len(weights) ** -0.5, weights.shape)
        layers[-1][1][:] = prior_margins(rows)
        self._epochs = self._steps = 0

    def _layers(self, flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's weights and bias, as views of `flat`."""
        ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in self._shapes])
        parts = zip(np.split(flat, ends[:-1]), self._shapes, strict=True)
        blocks = [part.reshape(-1, outputs) for part, (_, outputs) in parts]
        return [(block[:-1], block[-1]) for block in blocks]

    def grow(self, rounds: int) -> None:
        rows, matrix, rate = self.rows, self._view.training, self.params["learning_rate"]
        values, gradient, momentum, energy, average = self._state
        layers, gradients = self._layers(values), self._layers(gradient)
        targets = rows.ideal[:, -rows.margins :].astype(np.float32)
        batches = max(min(8, len(rows)), len(rows) // 256)
        shares = (rows.weights[:, None] * batches / len(rows)).astype(np.float32)
        for _ in range(self._epochs, rounds):
            for batch in np.array_split(self._rng.permutation(len(rows)), batches):
                *inputs, margins = _forward(layers, matrix[batch])
                outputs = from_margins(margins, rows.classes)[:, -rows.margins :]
                error = (outputs.astype(np.float32) - targets[batch]) * shares[batch]
                for depth in reversed(range(len(layers))):
                    np.matmul(inputs[depth].T, error, out=gradients[depth][0])
                    error.sum(axis=0, out=gradients[depth][1])
                    if depth:
                        error = np.dot(error, layers[depth][0].T) * (inputs[depth] > 0)
                self._steps += 1
                # The tiny constant keeps dead units' moments from decaying into slow subnormals.
                gradient += 1e-12
                momentum += 0.1 * (gradient - momentum)
                energy += max(0.02, 1 / self._steps) * (gradient * gradient - energy)
                values *= 1 - rate * self.params["decay"]
                values -= rate * momentum / (np.sqrt(energy) + 1e-7)
                average += 5 / (self._steps + 4) * (values - average)  # Over the last fifth.
        self._epochs = rounds

    def predict(self, rows: Rows) -> np.ndarray:
        margins = _forward(self._layers(self._state[-1]), self._view.transform(rows))[-1]
        return from_margins(margins, self.rows.classes)

    def write(self, graph: Graph) -> str:
        layers = self._layers(self._state[-1])
        return write_layers(graph, self._view.write(graph), layers, "relu", self.rows.classes)


def _forward(layers: list[tuple[np.ndarray, np.ndarray]], matrix: np.ndarray) -> list[np.ndarray]:
    """Each layer's inputs, and last the margins."""
    values = [matrix]
    for weights, bias in layers[:-1]:
        values.append(np.maximum(values[-1] @ weights + bias, 0))
    return [*values, values[-1] @ layers[-1][0] + layers[-1][1]]
