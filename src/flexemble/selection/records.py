"""What a search hands to tracking and reporting: plain records, in the user's units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..learners.onnx.trees import Tree
from ..problem.metrics import Metric
from ..problem.problem import Problem
from ..runtime.model import Model
from ..search.trial import Trial
from .thresholds import ThresholdCurve


@dataclass(frozen=True)
class TrialRecord:
    number: int
    stage: str  # The optimisation that it belongs to, such as "traditional" or "members".
    family: str  # The kind of learner.
    params: dict[str, Any]  # JSON values. A list holds a value per tree, or per group of trees.
    status: str  # "complete", "pruned" or "failed".
    score: float | None  # Cross-validated; None unless complete.
    fold_scores: tuple[float, ...]
    seconds: float
    finished_at: float  # Seconds since the run began.
    error: str | None = None

    @classmethod
    def of(cls, trial: Trial, problem: Problem) -> TrialRecord:
        return cls(
            number=trial.number,
            stage=trial.stage,
            family=trial.family,
            params=trial.params,
            status=trial.status,
            score=problem.score(trial.loss) if trial.status == "complete" else None,
            fold_scores=tuple(map(problem.score, trial.scores.fold_losses)),
            seconds=trial.seconds,
            finished_at=trial.finished_at,
            error=trial.error,
        )


@dataclass(frozen=True)
class MemberRecord:
    trial: int
    family: str
    weight: float
    score: float  # Its own cross-validated score.
    params: dict[str, Any]
    rounds: int | None = None  # Of its final fit, if the folds chose their number.


@dataclass(frozen=True, eq=False)
class Candidate:
    """One optimisation's best model: a row of the leaderboard."""

    name: str  # Lower-case letters and hyphens.
    model: Model
    score: float  # Estimated for new rows: corrected for every choice made on the folds.
    standard_error: float
    cv_score: float  # As seen on the folds, with no correction.
    fold_scores: tuple[float, ...]
    members: tuple[MemberRecord, ...]  # In the order of `model.members`.
    schedule: pd.DataFrame | None  # A booster's parameters, a row per tree.
    trees: list[Tree]  # A booster's, where it is small enough to read.
    size: int
    latency_ms: float
    within_limits: bool
    # Shaped like `model.outputs`, a row for each of `Outcome.scored_rows`, each from one fold's
    # members, chosen and weighted without that row.
    held_out: np.ndarray
    curve: ThresholdCurve | None = None  # For two classes.
    unmet_rule: str | None = None  # Why the decision rule that was asked for cannot be met.

    @property
    def splits(self) -> int | None:
        """Where it is one booster."""
        return None if self.schedule is None else int(self.schedule["splits"].sum())


@dataclass(frozen=True, eq=False)
class Outcome:
    candidates: tuple[Candidate, ...]  # The winner, then by score, with any over a limit last.
    trials: tuple[TrialRecord, ...]
    metric: Metric
    baseline: str  # The best guess without a model, in words.
    baseline_score: float  # On the same folds.
    scored_rows: np.ndarray  # Positions in the table; large or time-ordered ones score only some.
    validation: str  # The folds, in words.
    interrupted: bool  # By Ctrl-C.
    winning_rule: str  # Why the first candidate is the winner, in a sentence.
    notes: tuple[str, ...]  # What went wrong along the way.
    complete_trials: int | None = None  # None for a refit, which has no search to starve.

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    def gap_percent(self, candidate: Candidate) -> float | None:
        """How much greater its loss is than the winner's. None if only the winner is perfect."""
        least = self.metric.as_loss(self.best.score)
        excess = self.metric.as_loss(candidate.score) - least
        if not least:
            return None if excess else 0.0
        return float(100 * excess / abs(least))

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "candidate": candidate.name,
                "score": candidate.score,
                "standard_error": candidate.standard_error,
                "cv_score": candidate.cv_score,
                "members": len(candidate.members),
                "splits": candidate.splits,
                "size": candidate.size,
                "latency_ms": candidate.latency_ms,
                "within_limits": candidate.within_limits,
                "gap_percent": self.gap_percent(candidate),
            }
            for candidate in self.candidates
        ).astype({"splits": "Int64", "gap_percent": float})
