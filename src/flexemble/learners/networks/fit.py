"""Training a network by epochs. scikit-learn's spends most of a small step on its bookkeeping."""

import numpy as np

from ...problem.rows import Rows
from ..features.views import view_for
from ..fit import Fit, Params, Resources, geometric_checkpoints
from ..onnx.graph import Graph
from .adam import Adam
from .curves import Curves
from .perceptron import Perceptron

BATCH_ROWS = 256
LEAST_BATCHES = 8  # In an epoch, so that a small table still takes several steps.
PREDICTED_ROWS = 1000  # At a time, which bounds the memory for the layers' values.
HUBER_WIDTH = 0.3  # Small steps need little smoothing of a kink.


class AdamFit(Fit):
    """Rounds are epochs. With `pieces`, the first layer also sees curves of each number."""

    checkpoints = geometric_checkpoints(2, 300)
    patience = 2  # Its loss is noisier than a booster's.

    def __init__(self, params: Params, rows: Rows, resources: Resources) -> None:
        super().__init__(params, rows, resources)
        self._view = view_for(rows, params)
        self._rng = np.random.default_rng(resources.seed)
        matrix = self._view.training
        self._network = Perceptron(
            widths=[matrix.shape[1], *[params["width"]] * params["layers"], rows.loss.margin_count],
            activation=params.get("activation", "relu"),
            curves=Curves(matrix, params["pieces"]) if params.get("pieces") else None,
        )
        parameters = self._network.parameters(rows.prior_margins, self._rng)
        self._adam = Adam(parameters, params["learning_rate"], params["decay"])
        self._epochs = 0

    def grow(self, rounds: int) -> None:
        rows = self.rows
        adam = self._adam
        loss = rows.loss.smoothed(HUBER_WIDTH)
        targets = rows.margin_targets.astype(np.float32)
        batches = max(min(LEAST_BATCHES, len(rows)), len(rows) // BATCH_ROWS)
        shares = (rows.weights[:, None] * batches / len(rows)).astype(np.float32)
        for _ in range(self._epochs, rounds):
            for batch in np.array_split(self._rng.permutation(len(rows)), batches):
                margins, backward = self._network.forward(adam.weights, self._view.training[batch])
                gradient, _ = loss.derivatives(margins.T, targets[batch].T)
                backward(gradient.T.astype(np.float32) * shares[batch], adam.gradients)
                adam.step()
        self._epochs = rounds

    def predict(self, rows: Rows) -> np.ndarray:
        parts = np.array_split(self._view.transform(rows), 1 + len(rows) // PREDICTED_ROWS)
        margins = [self._network.forward(self._adam.averages, part)[0] for part in parts]
        return self.rows.loss.link.outputs(np.concatenate(margins))

    def write(self, graph: Graph) -> str:
        margins = self._network.write(graph, self._adam.averages, self._view.write(graph))
        return self.rows.loss.link.write(graph, margins)
