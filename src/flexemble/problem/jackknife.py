"""A score with its standard error, on rows that all weigh the same."""

import numpy as np

from .metrics import Metric

BLOCKS = 20  # The uncertainty comes from leaving out each in turn.


def score_with_error(
    metric: Metric, y: np.ndarray, outputs: np.ndarray, threshold: float | None
) -> tuple[float, float]:
    """Each block takes every twentieth row, so the blocks are alike in any order of the rows."""
    count = min(BLOCKS, len(y))
    blocks = np.arange(len(y)) % count
    score = metric.score(metric.loss(y, outputs, None, threshold))
    if count < 2:
        return score, np.nan
    losses = [metric.loss(y, outputs, (blocks != block) * 1.0, threshold) for block in range(count)]
    return score, float(np.sqrt((count - 1) * np.var(losses)))
