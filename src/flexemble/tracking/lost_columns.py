"""Finding a column that has come loose from its rows, as after a bad join.

The other columns can hide that from a score, so each column is shuffled in turn. Where it still
means something, that harms the champion. Where only its unit changed, the challenger still uses it.
"""

import numpy as np

from ..runtime.model import Model
from .pairing import Challenger, Champion, PairedPredictions
from .soundness import LEAST_KEPT_SHARE

SAMPLE_ROWS = 500
MOST_COLUMNS = 100  # With more, the check takes seconds, and one column seldom matters.
LEAST_RELIANCE = 0.02  # The share of the predictions' variance that makes a column matter.
# Shuffling a sound column adds as much squared error as it moves the predictions.
LEAST_HARM = 0.5
LEAST_KEPT_RELIANCE = 0.2  # Times the champion's.


def lost_column(champion: Champion, challenger: Challenger, pairs: PairedPredictions) -> str | None:
    """In a sentence, if a column that the champion relies on now says nothing to either model."""
    table = challenger.table
    known_share = min(pairs.recognised_share, 1 - len(pairs.new_rows) / len(table.y))
    names = [column.name for column in champion.model.schema.columns]
    if known_share >= LEAST_KEPT_SHARE or len(names) > MOST_COLUMNS or not champion.model.profile:
        return None
    rows = np.random.default_rng(0).permutation(len(table.y))[:SAMPLE_ROWS]
    old = _Probe(champion.model, champion.model.inputs(table.frame.iloc[rows]))
    new = _Probe(challenger.model, table.inputs(rows))
    y = table.y[rows, None]
    actual = y == np.arange(len(table.target.classes)) if table.target.classes else y
    for name in names:
        if (
            name in challenger.model.schema.input_columns
            and (reliance := old.reliance(name)) >= LEAST_RELIANCE
            and not old.gains_from(name, actual)
            and new.reliance(name) < LEAST_KEPT_RELIANCE * reliance
        ):
            return (
                f"The champion relies on {name!r}, which in this table says nothing about the "
                "target, so that column's values look broken."
            )
    return None


class _Probe:
    """A model's predictions for rows in random order, when one column's values are replaced."""

    def __init__(self, model: Model, inputs: np.ndarray) -> None:
        self._model = model
        self._sources = np.array(model.schema.input_columns)
        self._inputs = inputs[:, : len(self._sources)]
        self._outputs = model.target.central(model.outputs(self._inputs))

    def reliance(self, column: str) -> float:
        """The share of the predictions' variance that the column's training values account for."""
        draws = np.random.default_rng(0).choice(
            self._model.explainer.background, (2, len(self._inputs))
        )
        first, second = (self._with_values(column, donors) for donors in draws)
        variance = self._outputs.var(axis=0).mean()
        return min(_squared(first - second) / 2 / variance, 1) if variance else 0.0

    def gains_from(self, column: str, actual: np.ndarray) -> bool:
        shuffled = self._with_values(column, np.roll(self._inputs, 1, axis=0))
        harm = _squared(shuffled - actual) - _squared(self._outputs - actual)
        return harm >= LEAST_HARM * _squared(shuffled - self._outputs)

    def _with_values(self, column: str, donors: np.ndarray) -> np.ndarray:
        inputs = np.where(self._sources == column, donors, self._inputs)
        return self._model.target.central(self._model.outputs(inputs))


def _squared(differences: np.ndarray) -> float:
    return float(np.mean(np.square(differences)))
