"""The features that members get in place of texts and ids."""

from dataclasses import replace

import numpy as np

from ...problem.rows import Rows
from ...runtime.member import Member
from ..features.tree_view import CLASS_DIRECTIONS, target_signal
from ..onnx.graph import Graph
from .blocks import SavedBlock
from .choice import Design, choose_design
from .columns import unrelated_pair
from .factors import cross_fit_factors
from .ridge import Ridge

PARTS = 5  # Ten cost half as much again, and gained nothing on held-out rows.
MOST_DIRECTIONS = 24  # Of the classes. The time and the size grow with them.
# Above this, a category's code is passed on as a number: the level's rank by frequency. Members
# then need no table of its levels, which was most of their size.
MOST_KEPT_LEVELS = 100


def fit_extractor(rows: Rows) -> Extractor | None:
    """None where the rows have no text, and nothing that acts as an id."""
    signal = target_signal(rows, MOST_DIRECTIONS).astype(np.float32)
    design = choose_design(rows, signal[:, :1])
    return Extractor(rows, design, signal) if design else None


class Extractor:
    """The model is fitted once without each part of the rows, and once on all of them.

    A training row gets its features from the fit that lacked it, and any other row from the last.
    """

    def __init__(self, rows: Rows, design: Design, signal: np.ndarray) -> None:
        self._design = design
        self._width = rows.input_count
        self._kept = _kept_features(rows)
        self._subsets = _parts(rows)[:, None] != np.arange(PARTS + 1)
        self._weights = Ridge(design.blocks, rows.weights).fit(signal, self._subsets)
        self._directions = signal.shape[1]
        self._factors = []
        if pair := unrelated_pair([block.key for block in design.ids]):
            residuals = signal[:, :1] - self._without_crosses()
            self._factors = cross_fit_factors(pair, residuals, rows.weights, self._subsets)
        # A category's code already says how common it is.
        self._counted = [block for block in design.ids if not rows.levels[block.source[0]]]
        self._counted += design.crosses

        self.member = self._member(PARTS)
        inputs = rows.inputs
        held = [np.flatnonzero(~subset) for subset in self._subsets.T[:PARTS]]
        by_part = [self._member(part).predict(inputs[own]) for part, own in enumerate(held)]
        features = np.vstack(by_part)[np.argsort(np.concatenate(held))]
        self.training_rows = self._as_rows(rows, features)
        del self._design, self._weights, self._counted  # Far larger than the graph made of them.

    def other_rows(self, rows: Rows) -> Rows:
        return rows.cached(self, lambda: self._as_rows(rows, self.member.predict(rows.inputs)))

    def _without_crosses(self) -> np.ndarray:
        """Each fit's first output, (rows, fits). Crosses would take what factors explain better."""
        return np.sum(
            [
                block.matrix @ block.expand(np.ascontiguousarray(weights[:, :, 0]))
                for block, weights in self._weights.items()
                if block not in self._design.crosses
            ],
            axis=0,
        )

    def _member(self, fit: int) -> Member:
        """The kept features, the sum of all effects, each source's effect, and further details."""
        graph = Graph(self._width)
        design = self._design
        effects = {
            block: block.write(graph, self._weights[block][:, fit]) for block in design.saved
        }
        summed = list(effects.values())
        details = self._by_source(graph, effects)
        for text in design.terms:
            details += text.write_details(graph, self._weights[text][:, fit])
        for block in self._counted:
            details.append(block.write_count(graph, self._subsets[:, fit]))
        if self._factors:
            products = self._factors[fit].write(graph)
            details.append(products)
            summed.append(graph.op("Mul", products, np.eye(1, self._directions, dtype=np.float32)))
        kept = graph.columns(graph.features, self._kept)
        return Member(graph.finish(graph.join(kept, graph.op("Sum", *summed), *details)))

    def _by_source(self, graph: Graph, effects: dict[SavedBlock, str]) -> list[str]:
        """A level's own effect and that of its parts are one feature."""
        if len(effects) == 1:
            return []  # It would repeat the sum.
        sources: dict[tuple[int, ...], list[str]] = {}
        for block, effect in effects.items():
            if block not in self._design.categories:
                sources.setdefault(block.source, []).append(effect)
        directions = range(min(self._directions, CLASS_DIRECTIONS))
        return [graph.columns(graph.op("Sum", *own), directions) for own in sources.values()]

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
