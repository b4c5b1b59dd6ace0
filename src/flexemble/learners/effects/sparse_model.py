"""The sparse model of texts and ids, fitted to several subsets of the rows, and its features."""

import numpy as np

from ...problem.rows import Rows
from ..features.tree_view import CLASS_DIRECTIONS
from ..onnx.graph import Graph
from .blocks import SavedBlock
from .choice import Design
from .columns import unrelated_pair
from .factors import cross_fit_factors
from .ridge import Ridge


class SparseModel:
    def __init__(self, rows: Rows, design: Design, signal: np.ndarray, subsets: np.ndarray) -> None:
        """`subsets` is (rows, fits)."""
        self._design = design
        self._subsets = subsets
        self._weights = Ridge(design.blocks, rows.weights).fit(signal, self._subsets)
        self._directions = signal.shape[1]
        self._factors = []
        if pair := unrelated_pair([block.key for block in design.ids]):
            residuals = signal[:, :1] - self._without_crosses()
            self._factors = cross_fit_factors(pair, residuals, rows.weights, self._subsets)
        # A category's code already says how common it is.
        self._counted = [block for block in design.ids if not rows.levels[block.source[0]]]
        self._counted += design.crosses

    def write(self, graph: Graph, fit: int) -> list[str]:
        """The sum of all effects, each source's effect, and further details."""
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
        return [graph.op("Sum", *summed), *details]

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
