"""Choosing the sparse model's blocks, and their penalties, on a fold's training rows."""

from dataclasses import dataclass, field

import numpy as np

from ...problem.rows import Rows
from ..features.columns import column_ranking
from ..features.grid import Cut, GridKey
from .blocks import Block, Intercept, Levels, SavedBlock, Spline, Terms
from .columns import could_have_ids, crosses, many_levelled, recurring_whole_numbers
from .ridge import Ridge
from .screening import acts_as_id, best_keys

# These bound the time, to which each block adds the same.
MOST_PLAIN_FEATURES = 24  # Numbers and categories of few levels.
MOST_NAMED_IDS = 24
MOST_NUMBERED_IDS = 8
MOST_CROSSES = 6


@dataclass
class Design:
    terms: list[Terms]
    ids: list[Levels]
    categories: list[Levels]
    background: list[Block]  # Fitted only so that the others do not claim what numbers explain.
    crosses: list[Levels] = field(default_factory=list)

    @property
    def sources(self) -> list[SavedBlock]:
        """Those whose effects are features of their own. The categories' only add to the sum."""
        return [*self.terms, *self.ids, *self.crosses]

    @property
    def blocks(self) -> list[Block]:
        return [*self.sources, *self.categories, *self.background]


def choose_design(rows: Rows, signal: np.ndarray) -> Design | None:
    """Whole numbers become ids, and then ids are crossed, where the residuals call for it."""
    if not (rows.term_columns or could_have_ids(rows)):
        return None
    plain = _plain_features(rows)
    categories = [feature for feature in plain if rows.levels[feature]]
    numbers = [feature for feature in plain if not rows.levels[feature]]

    def levels_of(features: list[int]) -> list[Levels]:
        keys = [GridKey(rows.features, (Cut(feature),)) for feature in features]
        return [Levels(key) for key in keys if key.count]

    design = Design(
        terms=[Terms(rows, column) for column in rows.term_columns],
        ids=levels_of(many_levelled(rows)[:MOST_NAMED_IDS]),
        categories=levels_of(categories),
        background=[Intercept(rows), *(Spline(rows, feature) for feature in numbers)],
    )

    def tune(rounds: int = 1) -> np.ndarray:
        return Ridge(design.blocks, rows.weights).tune(signal, rounds)[:, 0] * rows.weights

    def screen(residuals: np.ndarray, keys: list[tuple[Cut, ...]], most: int) -> list[Levels]:
        found = best_keys(rows.features, residuals, keys, most)
        return [Levels(GridKey(rows.features, each.cuts), each.penalty) for each in found]

    residuals = tune()
    whole_numbers: list[tuple[Cut, ...]] = [
        (Cut(feature),)
        for feature in recurring_whole_numbers(rows)
        if acts_as_id(rows.features[:, feature], residuals)
    ]
    if numbered_ids := screen(residuals, whole_numbers, MOST_NUMBERED_IDS):
        design.ids += numbered_ids
        residuals = tune()
    if not design.terms and not design.ids:
        return None
    design.ids.sort(key=_promise, reverse=True)
    ids = [block.source[0] for block in design.ids]
    design.crosses = screen(residuals, crosses(rows, ids, categories, numbers), MOST_CROSSES)
    tune(rounds=2)
    return design


def _promise(block: Levels) -> float:
    """An id is worth crossing if its levels are many, and its penalty small: its effects large."""
    return float(np.log(block.key.count + 1) / np.sqrt(block.penalties[0]))


def _plain_features(rows: Rows) -> list[int]:
    """The most promising of those that are neither ids nor words."""
    skipped = {feature for column in rows.term_columns for feature in column.word_features}
    skipped.update(many_levelled(rows))
    plain = [feature for feature in range(rows.feature_count) if feature not in skipped]
    if len(plain) > MOST_PLAIN_FEATURES:
        plain = [feature for feature in column_ranking(rows).tolist() if feature not in skipped]
    return plain[:MOST_PLAIN_FEATURES]
