"""What a model predicts."""

from dataclasses import dataclass

import numpy as np

Label = str | int | float | bool
LEAST_POSITIVE = 1e-6  # Of the mean.


@dataclass(frozen=True)
class Target:
    """The target column. Members see class indices, or values less `offset`, over `scale`."""

    name: str
    classes: tuple[Label, ...] = ()  # Sorted, and empty for regression.
    positive: int = 1  # The index of a binary target's positive class.
    offset: float = 0.0
    scale: float = 1.0
    non_negative: bool = False
    # With "log1p", members see log(1 + value). With "positive", no prediction is zero.
    form: str = ""
    quantiles: tuple[float, ...] = ()  # Ascending. Members then have an output for each.
    exposure: int | None = None  # The feature that multiplies the members' rates.

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def width(self) -> int:
        """How many outputs a row has."""
        return len(self.classes or self.quantiles) or 1

    @property
    def floor(self) -> float:
        """The least prediction, if the target is never negative."""
        return LEAST_POSITIVE * self.scale if self.form == "positive" else 0

    def central(self, outputs: np.ndarray) -> np.ndarray:
        """The outputs, but of quantiles only the one nearest the median: the prediction."""
        if not self.quantiles:
            return outputs
        return outputs[..., [np.abs(np.round(np.subtract(self.quantiles, 0.5), 9)).argmin()]]

    def standardise(self, values: np.ndarray) -> np.ndarray:
        values = np.log1p(values) if self.form == "log1p" else values
        return (values - self.offset) / self.scale

    def restore(self, standardised: np.ndarray) -> np.ndarray:
        """Back to the target's units, and never negative if the target never was."""
        values = standardised * self.scale + self.offset
        if self.form == "log1p":
            values = np.expm1(np.minimum(values, 700))
        return np.maximum(values, self.floor) if self.non_negative else values
