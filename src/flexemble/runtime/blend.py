"""How members' outputs become one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Keeps a class that no member saw possible, so that its log loss is finite.
PROBABILITY_FLOOR = 1e-7


@dataclass(frozen=True)
class Blend:
    weights: tuple[float, ...] = (1.0,)
    intercept: float = 0.0  # Only stacked regression has one.
    temperature: float = 1.0  # Calibrates probabilities, which are raised to its inverse.
    threshold: float | None = None  # For a binary target's positive class; None is the likeliest.
    shifts: tuple[float, ...] = ()  # Of quantiles, each of which has one, to calibrate it.

    def apply(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        """Blend one (rows, width) array per member. Several outputs are classes or quantiles."""
        blended = np.full(outputs[0].shape, self.intercept, dtype=np.float64)
        for weight, output in zip(self.weights, outputs, strict=True):
            if weight:
                blended += np.float64(weight) * output
        if self.shifts:
            return np.sort(blended + self.shifts, axis=1)  # So that they never cross.
        if outputs[0].shape[1] == 1:
            return blended
        blended = np.maximum(blended, PROBABILITY_FLOOR) ** (1 / self.temperature)
        return blended / blended.sum(axis=1, keepdims=True)


def choose_classes(probabilities: np.ndarray, threshold: float | None, positive: int) -> np.ndarray:
    """Each row's class index."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
