"""What every learner looks like to scoring and saving."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..export.graph import Graph
from ..problem.problem import Rows
from ..runtime.member import Predictor

Params = dict[str, Any]


class Fit(ABC):
    """One configuration on one set of rows. Constructing it is cheap; `grow` does the work."""

    # The round counts at which to consider stopping. With only one, the size is fixed.
    checkpoints: Sequence[int] = (1,)
    patience = 1  # Checkpoints without a gain before stopping.
    step_ratio = 1.4  # Of one checkpoint to the one before.
    threads = 1  # For training. It may be raised before the first `grow`, and may be ignored.
    deadline = np.inf  # On the monotonic clock. After it, `grow` may leave out what only refines.

    def __init__(self, params: Params, rows: Rows, seed: int) -> None:
        self.params, self.rows, self.seed = params, rows, seed

    @abstractmethod
    def grow(self, rounds: int) -> None:
        """Train until there are this many rounds in all."""

    @abstractmethod
    def predict(self, rows: Rows) -> np.ndarray:
        """Standardised values (rows, 1) or probabilities (rows, classes), by the library."""

    @abstractmethod
    def write(self, graph: Graph) -> str:
        """Add the same function to `graph`, and name its output."""

    def native(self) -> bytes | None:
        """The model in XGBoost's own format, if it is a booster."""
        return None

    def unsaved(self) -> Predictor | None:
        """The fitted object itself, for a learner that is to be used without being saved."""
        return None


Learner = Callable[[Params, Rows, int], Fit]


@dataclass(frozen=True)
class Cost:
    """What a member adds to a model, or the most that it may."""

    size: float = np.inf
    latency_ms: float = np.inf

    def within(self, limit: "Cost") -> bool:
        return self.size <= limit.size and self.latency_ms <= limit.latency_ms


def geometric_checkpoints(first: int, last: int, ratio: float = Fit.step_ratio) -> list[int]:
    steps = max(1, round(np.log(last / first) / np.log(ratio)))
    return np.unique(np.geomspace(first, last, steps + 1).round().astype(int)).tolist()


def from_margins(margins: np.ndarray, classes: int) -> np.ndarray:
    """Outputs from additive scores: (rows, 1) for a value or two classes, else one per class."""
    if not classes:
        return margins
    if margins.shape[1] == 1:
        margins = np.column_stack([np.zeros(len(margins)), margins])
    exponentials = np.exp(margins - margins.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def prior_margins(rows: Rows) -> np.ndarray:
    """The scores that `from_margins` turns into the rows' prior."""
    if not rows.classes:
        return rows.prior
    logs = np.log(rows.prior)
    return logs[1:] - logs[0] if rows.classes == 2 else logs - logs.mean()
