"""Which columns have moved from training: beyond chance, and by enough to matter."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

from ..reporting.text import figure
from ..runtime.encoding.columns import Boolean, Category, Date, Number
from ..runtime.model import Model
from ..runtime.profile import Profile, bin_counts

FALSE_ALARM_RATE = 0.02  # Of files like the training table, over all their columns together.
LEAST_SHIFT = 0.05  # In the share of rows.
# Missing cells and unknown levels count sooner, if they have also become so many times as common.
LEAST_NEW_SHIFT = 0.02
LEAST_NEW_RATIO = 3
LEAST_PREDICTION_SHIFT = 0.1  # Of the mean prediction, in standard deviations of the target.
PREDICTION_ERRORS = 3.5
IMPACT_ROWS = 256


@dataclass(frozen=True)
class ColumnDrift:
    column: str
    shift: float  # The largest change in the share of rows that have some values.
    impact: float  # That, times how far predictions move with the column. It ranks the columns.
    description: str


@dataclass(frozen=True)
class _Event:
    """Some of a feature's bins."""

    feature: int
    bins: slice
    is_new: bool = False  # A missing cell or an unknown level.


class DriftCounter:
    """Counts rows into the training table's bins, a batch at a time."""

    def __init__(self, model: Model, profile: Profile) -> None:
        self._model = model
        self._profile = profile
        self._counts = [np.zeros(len(shares), int) for shares in profile.shares]
        self._rows = 0

    def add(self, inputs: np.ndarray) -> None:
        self._rows += len(inputs)
        for feature, cuts in enumerate(self._profile.cuts):
            self._counts[feature] += bin_counts(inputs[:, feature], cuts)

    def drifts(self, sample: np.ndarray) -> list[ColumnDrift]:
        """The one that matters most first. `sample` holds some of the rows' inputs."""
        profile = self._profile
        events = self._events()
        then = np.array([sum(profile.shares[each.feature][each.bins]) for each in events])
        counts = np.array([self._counts[each.feature][each.bins].sum() for each in events])
        now = counts / self._rows
        shifts = np.abs(now - then)
        is_new = np.array([each.is_new for each in events], bool)
        is_large = shifts >= LEAST_SHIFT
        is_large |= is_new & (shifts >= LEAST_NEW_SHIFT) & (now > LEAST_NEW_RATIO * then)
        largest: dict[str, int] = {}
        for place in np.argsort(-shifts * (1 + is_new), kind="stable"):
            column = self._model.schema.feature_columns[events[place].feature]
            if not is_large[place] or column in largest:
                continue
            # Bonferroni's correction, for every event that could have raised the flag.
            if self._chance(then[place], counts[place]) * len(events) < FALSE_ALARM_RATE:
                largest[column] = place
        found = [
            ColumnDrift(
                column=column,
                shift=float(shifts[place]),
                impact=float(shifts[place] * self._sensitivity(sample[:IMPACT_ROWS], column)),
                description=f"{self._describe(events[place])} in {now[place]:.0%} of rows, "
                f"and was in {then[place]:.0%}",
            )
            for column, place in largest.items()
        ]
        return sorted(found, key=lambda drift: (-drift.impact, -drift.shift))

    def _events(self) -> list[_Event]:
        """For a number, being under each cut; for a category, each level; and being missing."""
        schema = self._model.schema
        events = []
        for feature, cuts in enumerate(self._profile.cuts):
            events.append(_Event(feature, slice(len(cuts) + 1, None), is_new=True))
            if feature in self._profile.clocks or isinstance(schema.column_of(feature), Date):
                continue
            if schema.feature_levels[feature]:
                # Not the bin of the rarer levels, whose share in training is low by their choice.
                listed = [level for level, cut in enumerate(cuts) if cut == level + 1]
                events += [_Event(feature, slice(level, level + 1)) for level in listed]
                events.append(_Event(feature, slice(len(cuts), len(cuts) + 1), is_new=True))
            else:
                events += [_Event(feature, slice(0, end + 1)) for end in range(len(cuts))]
        return events

    def _chance(self, share_then: float, count_now: int) -> float:
        """Fisher's exact test, both ways, that two samples have one share."""
        rows_then = self._profile.rows
        together = hypergeom(
            rows_then + self._rows, round(share_then * rows_then) + count_now, self._rows
        )
        return 2 * float(min(together.cdf(count_now), together.sf(count_now - 1)))

    def _sensitivity(self, rows: np.ndarray, column: str) -> float:
        """How far predictions move if the column has its training values again."""
        model = self._model
        background = np.resize(model.explainer.background, rows.shape)
        restored = np.where(np.array(model.schema.input_columns) == column, background, rows)
        return float(np.abs(model.outputs(restored) - model.outputs(rows)).mean())

    def _describe(self, event: _Event) -> str:
        schema = self._model.schema
        column = schema.column_of(event.feature)
        cuts = self._profile.cuts[event.feature]
        if event.bins.stop is None:
            return "is missing"
        if isinstance(column, Category):
            if event.is_new:
                return "has a level that the model does not know"
            return f"is {column.levels[event.bins.start]!r}"
        cut = cuts[event.bins.stop - 1]
        if isinstance(column, Number):
            return f"is under {figure(cut * column.scale + column.offset)}"
        if isinstance(column, Boolean):
            return "is false"
        part = schema.feature_names[event.feature].removeprefix(f"{column.name} (")[:-1]
        return f"lacks {part[4:]!r}" if part.startswith("has ") else f"has {part} under {cut:g}"


def prediction_drift(model: Model, outputs: np.ndarray) -> str | None:
    """In a sentence, if the mean prediction has moved from the held-out rows'."""
    if (record := model.record) is None:
        return None
    then, deviations = np.array(record.means), np.array(record.deviations)
    now = outputs.mean(axis=0)
    errors = np.sqrt(deviations**2 / record.rows + outputs.var(axis=0) / len(outputs))
    target = model.target
    spreads = np.sqrt(then * (1 - then)) if target.classes else np.maximum(deviations, 0)
    if not target.classes and not target.form:
        spreads = np.maximum(spreads, target.scale)
    elif not target.classes:  # Its scale is that of a rate or a logarithm.
        spreads = np.maximum(spreads, np.abs(then))
    least = np.maximum(LEAST_PREDICTION_SHIFT * spreads, PREDICTION_ERRORS * errors)
    if not (np.abs(now - then) > least).any():
        return None
    output = target.positive if len(target.classes) == 2 else int(np.abs(now - then).argmax())
    subject = f"probability of {target.classes[output]!r}" if target.classes else "prediction"
    return f"The mean {subject} is {figure(now[output], 3)}, and was {figure(then[output], 3)}."
