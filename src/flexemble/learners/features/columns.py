"""Screening a wide table's columns on the training rows, so that members see the promising ones.

The columns are ranked by their link to the target, and then again by their link to what the best
ones leave unexplained.
"""

import numpy as np

from ...problem.rows import Rows
from ..onnx.graph import Graph
from .view import FeatureStep

SCREENED_CELLS = 10_000_000  # Bounds the time. The ranking of strong columns needs no more.
LEADERS = 10  # The columns that each round takes out of the target.
ROUNDS = 3
MOST_DEVIATIONS = 3  # Or one outlier could make any column look linked.


class BestColumns(FeatureStep):
    def __init__(self, rows: Rows, count: int) -> None:
        super().__init__(rows)
        self._kept = best_columns(rows, count)

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(self.rows.levels[column] for column in self._kept)

    @property
    def directions(self) -> tuple[int, ...]:
        return self.rows.directions(self._kept, len(self._kept))

    def write(self, graph: Graph) -> str:
        return graph.columns(graph.features, self._kept)

    def _training(self) -> np.ndarray:
        return self.rows.features[:, self._kept]


def best_columns(rows: Rows, count: int) -> np.ndarray:
    return np.sort(column_ranking(rows)[:count])


def column_ranking(rows: Rows) -> np.ndarray:
    return rows.cached("column ranking", lambda: _ranking(rows))


def _ranking(rows: Rows) -> np.ndarray:
    """Best first. Categories lead, since their codes say nothing to a correlation."""
    sample = rows.sample(max(SCREENED_CELLS // rows.feature_count, 1000))
    values = _standardised(sample.features)
    sizes = _standardised(np.abs(values))  # Finds a column that matters at both of its ends.
    residuals = (sample.margin_targets - sample.margin_targets.mean(axis=0)).astype(np.float32)

    def strengths() -> np.ndarray:
        by_value = ((values.T @ residuals) ** 2).sum(axis=1)
        by_size = ((sizes.T @ residuals) ** 2).sum(axis=1)
        return np.maximum(by_value, by_size / 2) / max((residuals**2).sum(), 1e-12)

    best = strengths()
    chosen = np.flatnonzero(rows.levels).tolist()
    latest = best.copy()
    for _ in range(ROUNDS):
        latest[chosen] = -1
        leaders = np.argsort(-latest)[: min(LEADERS, len(sample) // 50)]
        chosen += [leader for leader in leaders if leader not in chosen]
        explained = values[:, leaders]
        residuals = residuals - explained @ np.linalg.lstsq(explained, residuals)[0]
        latest = strengths()
        best = np.maximum(best, latest)
    best[chosen] = np.linspace(2, 1, len(chosen)) * best.max() + 1
    return np.argsort(-best, kind="stable")


def _standardised(features: np.ndarray) -> np.ndarray:
    """A missing cell is put at the mean."""
    missing = np.isnan(features)
    centred = np.where(missing, 0, features)
    known = np.maximum(len(features) - missing.sum(axis=0), 1).astype(np.float32)
    centred -= centred.sum(axis=0) / known
    centred[missing] = 0
    centred /= np.maximum(centred.std(axis=0), 1e-30)
    return centred.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=centred)
