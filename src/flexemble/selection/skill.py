"""How much of the target a model explains, whatever the target's scale: a check for broken data.

When prices triple, predictions still rise and fall with them. When labels are shuffled or a column
is broken, they do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEAST_ROWS = 20  # With fewer, a correlation says nothing.
STRETCH_ROWS = 50
MOST_STRETCHES = 4
STANDARD_ERRORS = 2.5  # That a skill is given the benefit of, before it is called collapsed.
_ALMOST_ONE = 1 - 1e-4  # Beyond this, models are as good as perfect, and differ only in rounding.


@dataclass(frozen=True)
class Skill:
    explained: float  # The share of the variance: the square of the correlation.
    variance: float  # Of the target, or of the classes as zeros and ones.
    rows: int

    @classmethod
    def of(cls, y: np.ndarray, outputs: np.ndarray) -> Skill:
        width = outputs.shape[1]
        actual = y[:, None] if width == 1 else y[:, None] == np.arange(width)
        actual = actual - actual.mean(axis=0)
        predicted = outputs - outputs.mean(axis=0)
        squares = (actual**2).sum() * (predicted**2).sum()
        explained = (actual * predicted).sum() ** 2 / squares if squares else 0.0
        return cls(float(explained), float((actual**2).sum() / len(y)), len(y))

    def expected_from(self, record: Skill) -> float:
        """The share that a model with that record should explain of these rows.

        It is less where these rows vary less, since the errors stay as large.
        """
        narrowing = max(record.variance / self.variance, 1) if self.variance else np.inf
        return max(1 - (1 - min(record.explained, _ALMOST_ONE)) * narrowing, 0.0)

    def has_collapsed(self, record: Skill, factor: float) -> bool:
        """Whether its ratio of signal to noise is surely so many times below the record."""
        if self.rows < LEAST_ROWS:
            return False
        fisher_z = np.arctanh(np.sqrt(min(self.explained, _ALMOST_ONE)))
        at_best = np.tanh(fisher_z + STANDARD_ERRORS / np.sqrt(self.rows - 3)) ** 2
        return factor * _odds(at_best) < _odds(self.expected_from(record))


def skills_over_time(y: np.ndarray, outputs: np.ndarray, times: np.ndarray | None) -> list[Skill]:
    """Of a few stretches of time, the weakest first; or of all the rows, if they have no times."""
    if times is None:
        return [Skill.of(y, outputs)]
    count = int(np.clip(len(y) // STRETCH_ROWS, 1, MOST_STRETCHES))
    stretches = np.array_split(np.argsort(times, kind="stable"), count)
    skills = [Skill.of(y[rows], outputs[rows]) for rows in stretches]
    return sorted(skills, key=lambda skill: skill.explained)


def typical(skills: Sequence[Skill]) -> Skill:
    """The middle one, so that one stretch with a jump in it does not count."""
    return skills[len(skills) // 2]


def _odds(share: float) -> float:
    return share / (1 - share)
