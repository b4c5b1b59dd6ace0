"""Signs that a retraining was ruined, which a paired test on the same broken rows would miss."""

import numpy as np

from ..selection.skill import LEAST_ROWS, Skill, skills_over_time, typical
from .pairing import Challenger, Champion, PairedPredictions

# How many times lower the ratio of signal to noise must be to count as a collapse.
COLLAPSE = 3.0
COLLAPSE_OF_REWRITTEN_ROWS = 1.5  # Where the same dates now have other inputs, drift is no excuse.
SHUFFLING_FLATTERY = 5.0  # More, for a record from shuffled folds against one from later rows.
LEAST_KEPT_SHARE = 0.5  # Of the rows from the champion's time, that it should recognise.
BLANK_SHARE = 0.9  # Of the new rows, that must lack a value for a column to count as broken.


def broken_new_rows(
    champion: Champion, challenger: Challenger, pairs: PairedPredictions
) -> str | None:
    """In a sentence, if neither model can predict the rows that are new to the champion.

    A jump in the level among them would look the same, so their latest parts are tried too.
    """
    new = np.flatnonzero(np.isin(pairs.rows, pairs.new_rows))
    if len(new) < LEAST_ROWS or not champion.record:
        return None
    parts = [new]
    if (times := pairs.table.times) is not None:
        moments = times[pairs.rows[new]]
        latest = (new[moments >= np.quantile(moments, share)] for share in (0.5, 0.75))
        parts += [part for part in latest if len(part) >= LEAST_ROWS]
    y = pairs.table.y[pairs.rows]
    central = challenger.model.target.central
    skills = [
        max(
            (Skill.of(y[part], central(side[part])) for side in pairs.outputs),
            key=lambda s: s.explained,
        )
        for part in parts
    ]
    weakest = champion.record[0]
    factor = COLLAPSE * _allowance(champion, challenger)
    if not all(skill.has_collapsed(weakest, factor) for skill in skills):
        return None
    return (
        f"On {len(new):,} new rows, neither model explains more than {skills[0].explained:.1%} of "
        f"the target's variation, where the champion's record is {weakest.explained:.1%}, so "
        "their labels or a column look broken."
    )


def broken_old_rows(
    champion: Champion, challenger: Challenger, pairs: PairedPredictions
) -> str | None:
    """In a sentence, if it falls far short of the champion's record, and not just on new rows."""
    if not champion.record:
        return None
    if pairs.recognised_share < LEAST_KEPT_SHARE:
        judged = np.ones(len(challenger.scored_rows), bool)
        record = typical(champion.record)
        factor = COLLAPSE_OF_REWRITTEN_ROWS
    else:
        judged = ~np.isin(challenger.scored_rows, pairs.new_rows)
        record = champion.record[0]
        factor = COLLAPSE
    if not judged.any():
        return None
    rows = challenger.scored_rows[judged]
    table = challenger.table
    times = None if table.times is None else table.times[rows]
    outputs = challenger.model.target.central(challenger.held_out[judged])
    own = typical(skills_over_time(table.y[rows], outputs, times))
    if not own.has_collapsed(record, factor * _allowance(champion, challenger)):
        return None
    return (
        f"It explains {own.explained:.1%} of the target's variation, where the "
        f"champion's record is {record.explained:.1%}, so its labels or a column look broken."
    )


def blank_column(challenger: Challenger, pairs: PairedPredictions) -> str | None:
    """A column that the older rows have and the new ones lack."""
    table = challenger.table
    new = np.zeros(len(table.y), bool)
    new[pairs.new_rows] = True
    if new.sum() < LEAST_ROWS or new.all():
        return None
    is_missing = np.isnan(table.features)
    emptied = is_missing[new].mean(axis=0) - is_missing[~new].mean(axis=0) >= BLANK_SHARE
    return table.schema.feature_columns[int(emptied.argmax())] if emptied.any() else None


def _allowance(champion: Champion, challenger: Challenger) -> float:
    is_stricter = champion.terms.latest_time is None and challenger.terms.latest_time is not None
    return SHUFFLING_FLATTERY if is_stricter else 1.0
