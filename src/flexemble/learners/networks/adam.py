"""AdamW (Loshchilov and Hutter, 2019), with a moving average of the weights."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

Arrays = dict[str, np.ndarray]


class Parameter(NamedTuple):
    start: np.ndarray
    pace: float = 1.0  # Multiplies the learning rate.
    decays: bool = True


class Adam:
    """Fill `gradients`, and `step` moves `weights`. Their `averages` predict more steadily.

    Each of the three is one flat array underneath, so that a step is a few vector operations.
    """

    def __init__(self, parameters: Mapping[str, Parameter], rate: float, decay: float) -> None:
        every = parameters.values()
        sizes = [each.start.size for each in every]
        self._rates = np.repeat([rate * each.pace for each in every], sizes).astype(np.float32)
        kept = [1 - rate * decay * each.decays for each in every]
        self._kept = np.repeat(kept, sizes).astype(np.float32)
        self._weights = np.concatenate([each.start.ravel() for each in every], dtype=np.float32)
        self._gradient = np.zeros_like(self._weights)
        self._first_moment = np.zeros_like(self._weights)
        self._second_moment = np.zeros_like(self._weights)
        self._average = self._weights.copy()
        self._steps = 0

        def by_name(flat: np.ndarray) -> Arrays:
            parts = zip(parameters.items(), np.split(flat, np.cumsum(sizes)[:-1]), strict=True)
            return {name: part.reshape(each.start.shape) for (name, each), part in parts}

        self.weights = by_name(self._weights)
        self.gradients = by_name(self._gradient)
        self.averages = by_name(self._average)

    def step(self) -> None:
        gradient = self._gradient
        self._steps += 1
        gradient += 1e-12  # Keeps dead units' moments from decaying into slow subnormal numbers.
        self._first_moment += 0.1 * (gradient - self._first_moment)
        memory = max(0.02, 1 / self._steps)
        self._second_moment += memory * (gradient * gradient - self._second_moment)
        self._weights *= self._kept
        self._weights -= self._rates * self._first_moment / (np.sqrt(self._second_moment) + 1e-7)
        # This averages over about the last fifth of the steps.
        self._average += 5 / (self._steps + 4) * (self._weights - self._average)
