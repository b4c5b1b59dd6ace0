"""Two models' predictions for the same rows, each made without that row, and a test of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..problem.metrics import Metric
from ..tables import TrainingTable
from .evidence import Contender, RowHashes

MOST_ROWS = 50_000  # Bounds the time that a comparison takes from the search.
CONFIDENCE = 0.975  # One-sided.
_FEWEST_BLOCKS, _MOST_BLOCKS, _MOST_TIME_BLOCKS = 5, 40, 20
# Loss is taken to fall with this power of the number of training rows.
_LEARNING_RATE = 1 / 3


@dataclass(frozen=True)
class Comparison:
    champion_score: float
    challenger_score: float
    gain: float  # The share of the champion's loss that the challenger saves.
    doubt: float  # Chance alone could explain a gain, or a loss, of this much.


@dataclass(frozen=True, eq=False)
class Pairs:
    table: TrainingTable
    rows: np.ndarray
    outputs: tuple[np.ndarray, np.ndarray]  # The champion's, then the challenger's.
    thresholds: tuple[float | None, float | None]
    handicap: float = 1.0  # Multiplies the challenger's loss.

    @property
    def suffice(self) -> bool:
        return len(self.rows) > 0 and all(b.max() + 1 >= _FEWEST_BLOCKS for b in self._blockings())

    def compare(self, metric: Metric) -> Comparison:
        """A paired t-test, with the variance from leaving out one block of rows at a time."""
        from scipy.special import stdtrit

        y = self.table.y[self.rows]
        weights = np.ones(len(y)) if self.table.weights is None else self.table.weights[self.rows]
        doubt = 0.0
        for blocks in self._blockings():
            count = blocks.max() + 1
            weightings = weights * (blocks != np.arange(-1, count)[:, None])  # The first has all.
            old, new = (
                metric.losses(y, outputs, weightings, threshold)
                for outputs, threshold in zip(self.outputs, self.thresholds, strict=True)
            )
            saved = old - new * self.handicap
            error = np.sqrt((count - 1) * saved[1:].var())
            doubt = max(doubt, float(stdtrit(count - 1, CONFIDENCE) * error))
        scale = float(old[0] if old[0] > 0 else new[0]) or 1.0
        scores = metric.score(float(old[0])), metric.score(float(new[0]))
        return Comparison(*scores, float(saved[0]) / scale, doubt / scale)

    def _blockings(self) -> list[np.ndarray]:
        """Rows that are not independent share a block: a group, copies, or a stretch of time."""
        table = self.table
        units = table.row_hashes if table.group_hashes is None else table.group_hashes
        blockings = [np.unique(units[self.rows], return_inverse=True)[1] % _MOST_BLOCKS]
        if table.times is not None:
            moments, order = np.unique(table.times[self.rows], return_inverse=True)
            blockings.append(order * min(_MOST_TIME_BLOCKS, len(moments)) // len(moments))
        return blockings


def pair_on_test(champion: Contender, challenger: Contender, test: TrainingTable) -> Pairs:
    """Both models predict the test rows that are new to both."""
    rows = _sample(len(test.y))
    encodings = champion.model.encode(test.frame.iloc[rows]), test.features[rows]
    fair = np.ones(len(rows), bool)
    for side, features in zip((champion, challenger), encodings, strict=True):
        fair &= _independent(side, test, rows)
        fair &= ~np.isin(RowHashes.of(features, test, rows).inputs, side.rows.inputs)
    old, new = champion.model, challenger.model
    outputs = old.outputs(encodings[0][fair]), new.outputs(encodings[1][fair])
    return Pairs(test, rows[fair], outputs, (old.blend.threshold, new.blend.threshold))


def pair_on_table(champion: Contender, challenger: Contender, table: TrainingTable) -> Pairs:
    """The challenger's held-out rows, for which the champion has or can make a fair prediction."""
    sample = _sample(len(challenger.scored_rows))
    rows = challenger.scored_rows[sample]
    features = champion.model.encode(table.frame.iloc[rows])
    hashes = RowHashes.of(features, table, rows)
    known = champion.rows

    seen = np.isin(hashes.whole, known.whole)
    slots = _positions(hashes.whole, known.whole[champion.scored_rows])
    direct = ~seen & _independent(champion, table, rows)
    if table.times is None:
        # The same inputs with another target may be a corrected row, which the champion knows.
        twins = direct & np.isin(hashes.inputs, known.inputs)
        slots[twins] = _positions(hashes.inputs[twins], known.inputs[champion.scored_rows])
        direct &= ~twins
    stored = slots >= 0
    fair = stored | direct

    outputs = champion.held_out[slots].astype(np.float64)
    outputs[direct] = champion.model.outputs(features[direct])
    # With more folds, each fold's model learns from more rows. That is no merit of the final one.
    advantage = max(challenger.terms.training_share / champion.terms.training_share, 1)
    return Pairs(
        table,
        rows[fair],
        (outputs[fair], challenger.held_out[sample[fair]]),
        (champion.model.blend.threshold, challenger.model.blend.threshold),
        handicap=advantage ** (_LEARNING_RATE * stored.sum() / max(fair.sum(), 1)),
    )


def _independent(side: Contender, table: TrainingTable, rows: np.ndarray) -> np.ndarray:
    """Which rows are in no group that the model saw, and later than all it saw."""
    independent = np.ones(len(rows), bool)
    if table.group_hashes is not None:
        independent &= ~np.isin(table.group_hashes[rows], side.rows.groups)
    if table.times is not None and side.terms.latest_time is not None:
        independent &= table.times[rows] > side.terms.latest_time + table.time_gap
    return independent


def _positions(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each wanted value first occurs, or -1."""
    values, firsts = np.unique(among, return_index=True)
    return np.append(firsts, -1)[pd.Index(values).get_indexer(wanted)]


def _sample(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_ROWS])
