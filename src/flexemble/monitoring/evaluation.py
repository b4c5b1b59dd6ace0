"""What `evaluate` returns, and how it reads."""

import json
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from ..reporting.text import aligned, figure, score


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's scores on a table, and how far that table has moved from the training one.

    Attributes
    ----------
    model : str
        The version that was evaluated.
    rows, scored_rows : int
        All rows count for drift. Scores come from those with a target, or a large sample of them.
    scores : DataFrame
        Each metric's `score`, `standard_error` and `training_score`. Empty without a target.
    is_worse : bool
        Whether the first metric is over a tenth worse than in training, beyond chance.
    coverage : float or None
        For regression, the share of targets within their 90% intervals.
    calibration : DataFrame
        `promised` and `observed` shares, for probabilities or quantiles.
    segments : DataFrame
        The first metric for each value of the column `by`.
    drift : DataFrame
        The columns that have moved, the one that matters most to the model first.
    prediction_drift : str or None
        A sentence, if the predictions have moved.
    sees_drift : bool
        False for a model of release 0.1.0, which has nothing to see it from.
    notes : tuple of str
    run_id : str or None
        Of the MLflow run, where the model is a registered one.
    """

    model: str
    rows: int
    scored_rows: int
    scores: pd.DataFrame
    is_worse: bool
    coverage: float | None
    calibration: pd.DataFrame
    segments: pd.DataFrame
    drift: pd.DataFrame
    prediction_drift: str | None
    sees_drift: bool
    notes: tuple[str, ...]
    run_id: str | None = None

    @property
    def drifted(self) -> list[str]:
        """The names of the columns that have moved."""
        return self.drift["column"].tolist()

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        for name, value in values.items():
            if isinstance(value, pd.DataFrame):
                values[name] = json.loads(value.to_json(orient="records", double_precision=15))
        return values | {"drifted": self.drifted}

    def __repr__(self) -> str:
        parts = [f"{self.model} on {self.rows:,} rows."]
        if len(self.scores):
            rows = [
                [
                    row.metric,
                    score(row.score),
                    score(row.standard_error, 2),
                    _or_blank(row.training_score),
                ]
                for row in self.scores.itertuples()
            ]
            parts.append(aligned([["metric", "score", "±", "in training"], *rows]))
        if self.is_worse:
            parts.append(f"Its {self.scores.metric[0]} is clearly worse than in training.")
        if self.coverage is not None:
            parts.append(f"Its 90% intervals hold {self.coverage:.1%} of the targets.")
        if len(self.calibration):
            rows = [
                [f"{row.promised:.1%}", f"{row.observed:.1%}", f"{row.rows:,}"]
                for row in self.calibration.itertuples()
            ]
            parts.append(aligned([["promised", "observed", "rows"], *rows]))
        if len(self.segments):
            rows = [
                [
                    _one_line(row.segment),
                    f"{row.rows:,}",
                    score(row.score),
                    score(row.standard_error, 2),
                ]
                for row in self.segments.itertuples()
            ]
            parts.append(aligned([["segment", "rows", self.scores.metric[0], "±"], *rows]))
        moves = [f"- {row.column!r} {row.description}." for row in self.drift.itertuples()]
        if moves:
            parts.append("\n".join(["Columns that have moved, by how much they matter:", *moves]))
        parts.append("\n".join(filter(None, [self.prediction_drift, *self.notes])))
        if self.run_id:
            parts.append(f"Run {self.run_id}")
        return "\n\n".join(filter(None, parts))


def _or_blank(value: float) -> str:
    return "" if pd.isna(value) else figure(value)


def _one_line(label: str) -> str:
    return label[:60] if label.isprintable() else repr(label[:60])
