"""The sparse model of texts and ids, fitted to several subsets of the rows, and its features."""

import numpy as np

from ...problem.rows import Rows
from ..features.tree_view import CLASS_DIRECTIONS
from ..onnx.graph import Graph
from .blocks import Levels, SavedBlock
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
        self._numbers = {each: _numbers_by_code(rows, each) for each in design.categories}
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
        weights = {block: own[:, fit] for block, own in self._weights.items()}
        effects = {block: block.write(graph, weights[block]) for block in design.sources}
        by_code = {each.source[0]: weights[each][self._numbers[each]] for each in design.categories}
        summed = [*effects.values(), *graph.lookups(by_code)]
        # A lone effect would repeat the sum.
        details = self._by_source(graph, effects) if len(summed) > 1 else []
        for text in design.terms:
            details += text.write_details(graph, weights[text])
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
        sources: dict[tuple[int, ...], list[str]] = {}
        for block, effect in effects.items():
            sources.setdefault(block.source, []).append(effect)
        directions = range(min(self._directions, CLASS_DIRECTIONS))
        return [graph.columns(graph.op("Sum", *own), directions) for own in sources.values()]


def _numbers_by_code(rows: Rows, category: Levels) -> np.ndarray:
    """Its key's number for each code, and last for a missing cell. A table is the quicker."""
    (feature,) = category.source
    numbers = np.full(rows.levels[feature] + 1, category.key.count)
    numbers[rows.codes(feature)] = category.key.training
    return numbers
