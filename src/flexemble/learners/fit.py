"""One configuration being trained on one set of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..problem.rows import Rows
from ..runtime.member import Predictor
from .onnx.graph import Graph
from .onnx.trees import Tree

Params = dict[str, Any]  # A family's hyperparameters, as JSON values.
# Of one checkpoint to the one before. Finer steps cost more predictions than they save rounds.
CHECKPOINT_RATIO = 1.4


@dataclass(frozen=True)
class Resources:
    """What a fit may use."""

    seed: int = 0
    threads: int = 1
    # Once this is true, a fit may leave out the work that only refines it.
    is_late: Callable[[], bool] = lambda: False


class Fit(ABC):
    """Constructing a fit is cheap; `grow` does the work."""

    # The round counts at which to consider stopping. With only one, the size is fixed.
    checkpoints: Sequence[int] = (1,)
    checkpoint_ratio = CHECKPOINT_RATIO
    patience = 1  # Checkpoints without a gain before stopping.

    def __init__(self, params: Params, rows: Rows, resources: Resources) -> None:
        self.params = params
        self.rows = rows
        self.resources = resources

    @property
    def stops_early(self) -> bool:
        """Whether the folds find its number of rounds."""
        return len(self.checkpoints) > 1

    @property
    def sound_rounds(self) -> int:
        """With fewer rounds, a booster has not even reached the target's main effects."""
        return 0

    @abstractmethod
    def grow(self, rounds: int) -> None:
        """Train until there are this many rounds in all."""

    @abstractmethod
    def predict(self, rows: Rows) -> np.ndarray:
        """Standardised values (rows, 1) or probabilities (rows, classes), by the library."""

    @abstractmethod
    def write(self, graph: Graph) -> str:
        """Add the same function to `graph`, and name its output."""

    def xgboost_file(self) -> bytes | None:
        """The model in XGBoost's own format, if it is a booster."""
        return None

    def schedule(self, rounds: int) -> dict[str, np.ndarray] | None:
        """For a booster, each round's number of splits and its hyperparameters."""
        return None

    def trees(self) -> list[Tree]:
        """For a booster whose trees read the encoded features as they are."""
        return []

    def unsaved(self) -> Predictor | None:
        """The fitted object itself, for a learner that is to be used without being saved."""
        return None


def rounds_to_converge(learning_rate: float) -> int:
    """Each round closes this share of the gap, so after these, e⁻³ of it is left."""
    return int(np.ceil(3 / learning_rate))


def geometric_checkpoints(first: int, last: int, ratio: float = CHECKPOINT_RATIO) -> list[int]:
    steps = max(1, round(np.log(last / first) / np.log(ratio)))
    return np.unique(np.geomspace(first, last, steps + 1).round().astype(int)).tolist()
