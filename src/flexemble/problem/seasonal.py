"""The seasonal naive guess: what the same series was a year, a week or a day before."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .problem import Problem
from .timeline import YEAR, entity_codes

# Each with its length in days. Where rows are days or finer, 52 weeks keep the weekday too.
_SEASONS = {
    "a year earlier": YEAR,
    "52 weeks earlier": 364,
    "a week earlier": 7,
    "a day earlier": 1,
}
LEAST_COVERED_SHARE = 0.8  # Of the scored rows, that must have a row one season before.


@dataclass(frozen=True)
class Guess:
    loss: float
    description: str
    is_seasonal: bool = False


def best_guess(problem: Problem) -> Guess:
    """The best without a model: a constant or, where one exists, a seasonal guess."""
    rows = problem.rows
    if problem.metric.on_labels:
        constant = "always guessing one class"
    elif rows.classes:
        constant = "always guessing the class shares"
    elif rows.loss.predicts_mean and rows.target.form != "log1p":
        constant = "always guessing the mean"
    else:
        constant = "always guessing the same"
    guesses = [Guess(problem.baseline_loss, constant)]
    timeline = rows.timeline
    if timeline and timeline.is_dated and timeline.is_series and not rows.classes:
        for name, days in _SEASONS.items():
            if days > 1.5 * timeline.step and (outputs := _seasonal(problem, days)) is not None:
                guesses.append(Guess(problem.loss(outputs), f"repeating the value {name}", True))
    return min(guesses, key=lambda guess: guess.loss)


def _seasonal(problem: Problem, season: float) -> np.ndarray | None:
    rows = problem.rows
    assert rows.timeline is not None and rows.times is not None
    table = pd.DataFrame(
        {
            "entity": entity_codes(rows.features, rows.timeline.entities),
            "time": rows.times,
            "y": rows.y,
        }
    ).sort_values("time")
    parts = []
    for fold in problem.folds:
        asked = table.loc[fold.valid, ["entity", "time"]].reset_index(drop=True)
        known = table[table.time <= rows.times[fold.train].max()]
        seasons_back = np.ceil((asked.time - known.time.max()) / season)
        asked["time"] -= seasons_back * season
        asked = asked.sort_values("time")
        found = pd.merge_asof(
            asked,
            known,
            on="time",
            by="entity",
            direction="nearest",
            tolerance=rows.timeline.step / 2,
        )
        parts.append(found.y.set_axis(asked.index).sort_index())
    guessed = pd.concat(parts)
    if guessed.notna().mean() < LEAST_COVERED_SHARE:
        return None
    return guessed.fillna(rows.y.mean()).to_numpy()[:, None]
