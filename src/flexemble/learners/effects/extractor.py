"""The features that members get in place of texts and ids, and beside a place's coordinates."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...problem.rows import Rows
from ...runtime.member import Member
from ..features.tree_view import CLASS_DIRECTIONS, target_signal
from ..onnx.graph import Graph
from .choice import choose_design
from .sparse_model import SparseModel
from .surfaces import find_surface

PARTS = 5  # Ten cost half as much again, and gained nothing on held-out rows.
MOST_DIRECTIONS = 24  # Of the classes. The time and the size grow with them.
# Above this, a category's code is passed on as a number: the level's rank by frequency. Members
# then need no table of its levels, which was most of their size.
MOST_KEPT_LEVELS = 100


def fit_extractor(rows: Rows) -> Extractor | None:
    """None where the rows have no text, nothing that acts as an id, and no surface."""
    signal = target_signal(rows, MOST_DIRECTIONS).astype(np.float32)
    design = choose_design(rows, signal[:, :1])
    ids = [block.source[0] for block in design.ids] if design else []
    surface = find_surface(rows, signal[:, :CLASS_DIRECTIONS], ids)
    if not (design or surface):
        return None
    subsets = _parts(rows)[:, None] != np.arange(PARTS + 1)
    model = SparseModel(rows, design, signal, subsets) if design else None

    def write_effects(graph: Graph, fit: int) -> list[str]:
        effects = model.write(graph, fit) if model else []
        return [*effects, surface.write(graph, subsets[:, fit])] if surface else effects

    return Extractor(rows, subsets, write_effects)


class Extractor:
    """The effects are fitted once without each part of the rows, and once on all of them.

    A training row gets its features from the fit that lacked it, and any other row from the last.
    """

    def __init__(
        self, rows: Rows, subsets: np.ndarray, write_effects: Callable[[Graph, int], list[str]]
    ) -> None:
        self._kept = _kept_features(rows)

        def member(fit: int) -> Member:
            graph = Graph(rows.input_count)
            kept = graph.columns(graph.features, self._kept)
            return Member(graph.finish(graph.join(kept, *write_effects(graph, fit))))

        self.member = member(PARTS)
        inputs = rows.inputs
        held = [np.flatnonzero(~subset) for subset in subsets.T[:PARTS]]
        by_part = [member(part).predict(inputs[own]) for part, own in enumerate(held)]
        features = np.vstack(by_part)[np.argsort(np.concatenate(held))]
        self.training_rows = self._as_rows(rows, features)

    def other_rows(self, rows: Rows) -> Rows:
        return rows.cached(self, lambda: self._as_rows(rows, self.member.predict(rows.inputs)))

    def _as_rows(self, rows: Rows, features: np.ndarray) -> Rows:
        levels = [rows.levels[feature] for feature in self._kept]
        levels = [0 if count > MOST_KEPT_LEVELS else count for count in levels]
        levels += [0] * (features.shape[1] - len(levels))
        return replace(
            rows,
            features=features,
            levels=tuple(levels),
            feature_names=(),
            terms=None,
            term_columns=(),
            monotone=rows.directions(self._kept, features.shape[1]),
        )


def _parts(rows: Rows) -> np.ndarray:
    """Rows that share a fold share a part, or their effects would seem surer than they are."""
    clusters = np.arange(len(rows)) if rows.clusters is None else rows.clusters
    distinct, codes = np.unique(clusters, return_inverse=True)
    return (np.random.default_rng(0).permutation(len(distinct)) % PARTS)[codes]


def _kept_features(rows: Rows) -> list[int]:
    """All but the words' presence, unless a timeline counts on every feature's position."""
    words = {feature for column in rows.term_columns for feature in column.word_features}
    return [each for each in range(rows.feature_count) if rows.timeline or each not in words]
