"""What a model predicts."""

from dataclasses import dataclass

import numpy as np

Label = str | int | float | bool


@dataclass(frozen=True)
class Target:
    """The target column. Members see class indices, or values less `offset`, over `scale`."""

    name: str
    classes: tuple[Label, ...] = ()  # Sorted, and empty for regression.
    positive: int = 1  # The index of a binary target's positive class.
    offset: float = 0.0
    scale: float = 1.0
    non_negative: bool = False

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return (values - self.offset) / self.scale

    def restore(self, standardised: np.ndarray) -> np.ndarray:
        """Back to the target's units, and never negative if the target never was."""
        values = standardised * self.scale + self.offset
        return np.maximum(values, 0) if self.non_negative else values
