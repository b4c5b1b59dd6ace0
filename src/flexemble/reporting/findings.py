"""What is measured about the candidates once they are chosen, so none of it affects the choice."""

import time
from dataclasses import dataclass, replace
from hashlib import blake2b

import numpy as np
import pandas as pd

from ..problem.metrics import metric_of_loss
from ..runtime.member import Predictor
from ..runtime.model import Model
from ..search.budget import importance_seconds
from ..selection.records import Outcome
from ..tables import TrainingTable
from .effects import Effect, measure_effects, segments_of, worst_segments

_MOST_COLUMNS, _FEWEST_ROWS, _MOST_ROWS = 60, 100, 500
_EFFECT_ROWS = 100
_EFFECT_COLUMNS = 6
_ADDITIVE_COLUMNS = 20  # A linear or spline model is nothing but its effects, so more are shown.
_NOTABLE_TIMES = 1.05  # The loss on all rows. Less would be shown as 1.0.
_DRAWN_ROWS = 5000  # That the shuffled cells come from.


@dataclass(frozen=True, eq=False)
class Findings:
    leaderboard: pd.DataFrame
    test_scores: dict[str, float]  # By candidate; empty without a test table.
    importance: pd.DataFrame
    importance_rows: int
    progress: list[tuple[float, float]]  # When each record was set, and its score.
    effects: list[Effect]
    worst_segments: pd.DataFrame

    @classmethod
    def of(cls, outcome: Outcome, table: TrainingTable, test: TrainingTable | None) -> Findings:
        leaderboard, scores = outcome.leaderboard, {}
        if test is not None:
            scores = _test_scores(outcome, test)
            leaderboard.insert(3, "test_score", leaderboard["candidate"].map(scores))
        seconds = importance_seconds(max(trial.finished_at for trial in outcome.trials))
        drawn = np.random.default_rng(0).permutation(len(table.y))[:_DRAWN_ROWS]
        model = outcome.best.model
        inputs = table.inputs(drawn)[:, : len(model.schema.input_columns)]
        importance, rows = measure_importance(model, inputs, seconds)
        important = importance.column[importance.importance > 0].tolist()
        is_additive = {member.family for member in outcome.best.members} <= {
            "linear",
            "spline",
            "prior",
        }
        shown = important[: _ADDITIVE_COLUMNS if is_additive else _EFFECT_COLUMNS]
        effects = measure_effects(model, inputs[:_EFFECT_ROWS], shown)
        worst = _worst_segments(outcome, table, important[:_EFFECT_COLUMNS])
        return cls(leaderboard, scores, importance, rows, _best_so_far(outcome), effects, worst)


def _worst_segments(outcome: Outcome, table: TrainingTable, columns: list[str]) -> pd.DataFrame:
    """By the training loss, which unlike a ranking metric means the same in every segment."""
    features = table.features[outcome.scored_rows]
    found = {name: segments_of(table.schema, features, name) for name in columns}
    segments = {name: labels for name, labels in found.items() if labels is not None}
    metric = outcome.metric
    if metric.name not in ("rmsle", "mape"):  # These train on a changed target or weights.
        metric = metric_of_loss(metric.training_loss)
    worst = worst_segments(segments, metric, table.y[outcome.scored_rows], outcome.best.held_out)
    return worst[worst.times >= _NOTABLE_TIMES].rename(columns={"score": metric.name})


def measure_importance(
    model: Model, features: np.ndarray, seconds: float
) -> tuple[pd.DataFrame, int]:
    """Each column's share of how far predictions move when it is shuffled, and the rows used."""
    random = np.random.default_rng(0)
    features = features[:, : len(model.schema.input_columns)]
    sample = features[random.permutation(len(features))[:_MOST_ROWS]]
    model.outputs(sample[:1])  # The first call loads the members.
    began = time.perf_counter()
    model.outputs(sample[:_FEWEST_ROWS])
    row_seconds = (time.perf_counter() - began) / _FEWEST_ROWS

    sources = pd.Series(model.schema.input_columns)
    columns = list(sources.unique())
    if len(columns) > _MOST_COLUMNS:
        columns = _most_related(sample, model.outputs(sample), sources)
    affordable = int(seconds / row_seconds / (len(columns) + 1))
    rows = sample[: max(affordable, _FEWEST_ROWS)]
    donors = features[random.integers(len(features), size=len(rows))]
    usual = model.outputs(rows)

    def move(column: str) -> float:
        shuffled = np.where((sources == column).to_numpy(), donors, rows)
        return np.abs(model.outputs(shuffled) - usual).mean()

    moves = np.array([move(column) for column in columns])
    shares = pd.DataFrame({"column": columns, "importance": moves / (moves.sum() or 1)})
    return shares.sort_values("importance", ascending=False, ignore_index=True), len(rows)


def _most_related(sample: np.ndarray, outputs: np.ndarray, sources: pd.Series) -> list[str]:
    """Where columns are too many to shuffle, those that correlate most with the predictions."""

    def standardised(values: np.ndarray) -> np.ndarray:
        frame = pd.DataFrame(values, dtype=np.float64)
        return ((frame - frame.mean()) / frame.std()).fillna(0).to_numpy()

    strength = pd.Series(np.abs(standardised(sample).T @ standardised(outputs)).max(axis=1))
    return list(strength.groupby(sources).max().nlargest(_MOST_COLUMNS).index)


class _Remembering:
    """Candidates share members, and with this each member predicts the same rows only once."""

    def __init__(self, member: Predictor) -> None:
        self._member = member
        self._outputs: dict[bytes, np.ndarray] = {}

    def predict(self, features: np.ndarray) -> np.ndarray:
        key = blake2b(features.tobytes()).digest()
        if key not in self._outputs:
            self._outputs[key] = self._member.predict(features)
        return self._outputs[key]


def _test_scores(outcome: Outcome, test: TrainingTable) -> dict[str, float]:
    shared = {id(m): _Remembering(m) for c in outcome.candidates for m in c.model.members}
    inputs = test.inputs()
    scores = {}
    for candidate in outcome.candidates:
        model = replace(candidate.model, members=[shared[id(m)] for m in candidate.model.members])
        outputs = model.outputs(inputs)
        loss = outcome.metric.loss(test.y, outputs, test.weights, model.blend.threshold)
        scores[candidate.name] = outcome.metric.score(loss)
    return scores


def _best_so_far(outcome: Outcome) -> list[tuple[float, float]]:
    sign = -1 if outcome.metric.higher_is_better else 1
    records: list[tuple[float, float]] = []
    for trial in sorted(outcome.trials, key=lambda trial: trial.finished_at):
        if trial.score is not None and (not records or sign * (trial.score - records[-1][1]) < 0):
            records.append((trial.finished_at, trial.score))
    return records
