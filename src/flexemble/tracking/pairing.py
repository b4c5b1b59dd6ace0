"""Two models' predictions for the same rows, each made without that row, and a test of them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..problem.metrics import Metric
from ..runtime.model import Model
from ..selection.skill import Skill
from ..tables import TrainingTable
from .evidence import Terms
from .known_rows import NOT_FOUND, KnownRows, digest_rows

MOST_ROWS = 50_000  # Bounds the time that a comparison takes from the search.
CONFIDENCE = 0.975  # One-sided.
_FEWEST_BLOCKS, _MOST_BLOCKS, _MOST_TIME_BLOCKS = 5, 40, 20
# Loss is taken to fall with this power of the number of training rows.
_LEARNING_CURVE_POWER = 1 / 3
_CELLS_AT_ONCE = 2**24  # Bounds the memory that the champion's encoding of a table takes.


@dataclass(frozen=True, eq=False)
class Champion:
    """A registered model, with the evidence that its run kept."""

    model: Model
    terms: Terms
    rows: KnownRows
    candidate: str  # Its name among the run's held-out predictions.
    score: float | None = None

    @cached_property
    def record(self) -> tuple[Skill, ...]:
        """Its skill on its own held-out rows, the weakest stretch first. Empty if unknown."""
        if self.terms.skills:
            return self.terms.skills
        # Format 1 stored none. Calibrated predictions vary by what they explain.
        outputs = self.rows.held_out[self.candidate]
        if self.model.target.classes:
            unexplained = float((outputs * (1 - outputs)).sum(axis=1).mean())
        elif self.terms.metric == "rmse" and self.score:
            unexplained = self.score**2
        else:
            return ()
        variance = float(outputs.var(axis=0).sum()) + unexplained
        return (Skill(1 - unexplained / variance, variance, len(outputs)),)


@dataclass(frozen=True, eq=False)
class Challenger:
    """A model that has just been trained, so its table is at hand."""

    model: Model
    terms: Terms
    table: TrainingTable
    digests: np.ndarray  # Of the table's features.
    scored_rows: np.ndarray
    held_out: np.ndarray  # Predictions for the scored rows, each made without that row.
    metric: Metric | None = None  # Where it is the user's own function, which no name can find.


@dataclass(frozen=True)
class PairedTest:
    champion_score: float
    challenger_score: float
    gain: float  # The share of the champion's loss that the challenger saves.
    doubt: float  # Chance alone could explain a gain, or a loss, of this much.
    looks_better: bool  # By the scores, before any handicap.


@dataclass(frozen=True, eq=False)
class PairedPredictions:
    table: TrainingTable
    rows: np.ndarray
    outputs: tuple[np.ndarray, np.ndarray]  # The champion's, then the challenger's.
    thresholds: tuple[float | None, float | None]
    handicap: float = 1.0  # Multiplies the challenger's loss.
    # Of a training table: the rows that are new to the champion, and the share that it recognises
    # of those from its own time.
    new_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    recognised_share: float = 1.0

    @property
    def suffice(self) -> bool:
        return len(self.rows) > 0 and all(b.max() + 1 >= _FEWEST_BLOCKS for b in self._blockings())

    def compare(self, metric: Metric) -> PairedTest:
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
        return PairedTest(*scores, float(saved[0]) / scale, doubt / scale, bool(new[0] < old[0]))

    def _blockings(self) -> list[np.ndarray]:
        """Rows that are not independent share a block: a group, copies, or a stretch of time."""
        table = self.table
        units = table.row_hashes if table.group_hashes is None else table.group_hashes
        blockings = [np.unique(units[self.rows], return_inverse=True)[1] % _MOST_BLOCKS]
        if table.times is not None:
            moments, order = np.unique(table.times[self.rows], return_inverse=True)
            blockings.append(order * min(_MOST_TIME_BLOCKS, len(moments)) // len(moments))
        return blockings


def pair_on_test(
    champion: Champion, challenger: Challenger, test: TrainingTable
) -> PairedPredictions:
    """Both models predict the test rows that are new to both."""
    known_to_champion = champion.rows.has(_digests_for(champion.model, test))
    seen = _with_their_groups(known_to_champion, test)
    seen |= np.isin(digest_rows(test.features), challenger.digests)
    if test.group_hashes is not None and challenger.table.group_hashes is not None:
        seen |= np.isin(test.group_hashes, challenger.table.group_hashes)

    rows = _sample(len(test.y))
    rows = rows[~seen[rows]]
    old, new = champion.model, challenger.model
    outputs = old.outputs(old.inputs(test.frame.iloc[rows])), new.outputs(test.inputs(rows))
    return PairedPredictions(test, rows, outputs, (old.blend.threshold, new.blend.threshold))


def pair_on_table(champion: Champion, challenger: Challenger) -> PairedPredictions:
    """The challenger's held-out rows, for which the champion has or can make a fair prediction."""
    table = challenger.table
    entries, is_new, recognised_share = _recognise(champion, challenger)
    sample = _sample(len(challenger.scored_rows))
    can_be_judged = is_new | (entries != NOT_FOUND)
    if table.times is not None and champion.terms.latest_time is None:
        can_be_judged = is_new  # Predictions from shuffled folds had seen their rows' future.
    sample = sample[can_be_judged[challenger.scored_rows[sample]]]
    rows = challenger.scored_rows[sample]

    old, new = champion.model, challenger.model
    direct = is_new[rows]
    outputs = np.empty(challenger.held_out[sample].shape)
    outputs[direct] = old.outputs(old.inputs(table.frame.iloc[rows[direct]]))
    outputs[~direct] = champion.rows.held_out[champion.candidate][entries[rows[~direct]]]
    # With more folds, each fold's model learns from more rows. That is no merit of the final one.
    advantage = max(challenger.terms.training_share / champion.terms.training_share, 1)
    stored_share = np.count_nonzero(~direct) / max(len(rows), 1)
    return PairedPredictions(
        table,
        rows,
        (outputs, challenger.held_out[sample]),
        (old.blend.threshold, new.blend.threshold),
        handicap=advantage ** (_LEARNING_CURVE_POWER * stored_share),
        new_rows=np.flatnonzero(is_new),
        recognised_share=recognised_share,
    )


def _recognise(champion: Champion, challenger: Challenger) -> tuple[np.ndarray, np.ndarray, float]:
    """What the champion knows of each row of the challenger's table.

    Returns the row's entry in the champion's held-out predictions, or NOT_FOUND; whether the
    row is so new to the champion that it may predict it now, which no row with an entry is; and,
    in time order, the share that it knows of the rows from its own time.
    """
    table, latest = challenger.table, champion.terms.latest_time
    if champion.model.schema == table.schema:
        digests = challenger.digests
    else:
        digests = _digests_for(champion.model, table)
    known = champion.rows.has(digests)
    late_enough = np.ones(len(digests), bool)
    recognised_share = 1.0
    if table.times is not None and latest is not None:
        # The time need not be an input, so a later row can have an earlier one's digest.
        known &= table.times <= latest
        late_enough = table.times > latest + table.time_gap
        if of_its_time := min(int((table.times <= latest).sum()), len(champion.rows.digests)):
            recognised_share = int(known.sum()) / of_its_time

    entries = np.full(len(digests), NOT_FOUND)
    times = None if table.times is None else table.times[known]
    entries[known] = champion.rows.find_held_out(digests[known], times)
    return entries, late_enough & ~_with_their_groups(known, table), recognised_share


def _digests_for(model: Model, table: TrainingTable) -> np.ndarray:
    """By the model's own encoding, so that new columns or another reading of them hide no row."""
    step = 1 + _CELLS_AT_ONCE // len(model.schema.input_columns)
    parts = (table.frame.iloc[start : start + step] for start in range(0, len(table.y), step))
    return np.concatenate([digest_rows(model.encode(part)) for part in parts])


def _with_their_groups(chosen: np.ndarray, table: TrainingTable) -> np.ndarray:
    """The chosen rows and all that share a group with one. No run stores its groups."""
    if table.groups is None:
        return chosen
    return np.isin(table.groups, table.groups[chosen])


def _sample(count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_ROWS])
