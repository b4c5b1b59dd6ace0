"""Trials: what is proposed, what it is granted, and what comes of it."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from ..learners.export import Footprint
from ..learners.family import Configuration
from ..learners.fit import Params


@dataclass(frozen=True)
class Proposal:
    configuration: Configuration
    point: tuple[float, ...] = ()  # Where a sampler found it.
    rival: tuple[float, ...] = ()  # Fold losses to keep up with, or be dropped.


@dataclass(frozen=True)
class Grant:
    """What the budget gives one job."""

    seconds: float = np.inf  # The job watches these itself.
    timeout: float = np.inf  # After these it is killed.
    threads: int = 1
    must_finish: bool = False  # Then every fold is scored, and with enough rounds to be sound.


@dataclass(frozen=True)
class Scores:
    """If `outputs` is None the trial was cut short, and `loss` is a guess for samplers only."""

    loss: float = np.inf
    fold_losses: tuple[float, ...] = ()
    outputs: np.ndarray | None = None  # Out of fold, for the problem's scored rows.
    rounds: int = 1
    useful_share: float = 1.0  # Of the time spent, what growing to `rounds` took.
    unfinished: bool = False  # It was still gaining when its time ran out.
    mean_correction: float | None = None  # For a member that learns a root; `outputs` have had it.
    distances: list[float] | None = None  # Likewise, for quantiles that are set around a mean.


@dataclass(frozen=True)
class Trial:
    number: int
    stage: str
    configuration: Configuration
    scores: Scores = field(default_factory=Scores)
    status: Literal["complete", "pruned", "failed"] = "complete"
    point: tuple[float, ...] = ()
    footprint: Footprint | None = None  # Estimated for the final fit, where there are limits.
    seconds: float = 0.0
    finished_at: float = 0.0  # Seconds since the run began.
    error: str | None = None

    @property
    def family(self) -> str:
        return self.configuration.family

    @property
    def params(self) -> Params:
        return self.configuration.params

    @property
    def final_params(self) -> Params:
        """With what the folds found out for the final fit."""
        params = dict(self.params)
        if self.scores.mean_correction is not None:
            params["mean_correction"] = self.scores.mean_correction
        if self.scores.distances is not None:
            params["distances"] = self.scores.distances
        if "final_passes" in params:
            params["passes"] = params["final_passes"]
        return params

    @property
    def loss(self) -> float:
        return self.scores.loss


class Strategy(Protocol):
    def ask(self) -> Proposal | None:
        """The next thing to try; None if there is nothing until more results are told."""

    def tell(self, trial: Trial) -> None:
        """Also told of trials from before a resume, which it never asked for."""
