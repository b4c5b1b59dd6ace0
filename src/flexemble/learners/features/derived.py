"""Many more generated features: arithmetic on up to three numbers, and numbers within groups.

Hundreds are screened by a small booster, and the few that it uses most are kept.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ...problem.rows import Rows
from ...runtime.member import Member
from ..onnx.graph import Graph
from .grid import Cut, GridKey
from .pairs import Pair, pairs_of, useful_numbers, write_pairs
from .screening import feature_gains
from .summaries import STATISTICS, Summary

SCREENED_ROWS = 6000
# How many of the most useful columns or terms are combined, and how many results are kept.
PAIRED_NUMBERS = 12
KEPT_PAIRS = 24
EXTENDED_TERMS = 8
KEPT_TRIPLES = 12
GROUPINGS = 8
GROUPED_NUMBERS = 6
KEPT_RELATIVES = 8
MOST_GROUPS = 40  # A number with more values is cut into steps, to be a grouping.
GROUP_STEPS = 16
MOST_LEVELS = 1000  # Of a grouping. Each has a mean in the saved model.
PRIOR_ROWS = 3  # So that a small group's mean is no row's value.


@dataclass(frozen=True, eq=False)
class Relative:
    """A number less its mean in the row's group."""

    number: int
    key: GridKey
    means: np.ndarray

    def write(self, graph: Graph) -> str:
        means = graph.op("Gather", self.means, self.key.write(graph))
        return graph.op("Sub", graph.columns(graph.features, [self.number]), means)


@dataclass(frozen=True)
class Derived:
    pairs: Sequence[Pair] = ()
    triples: Sequence[Pair] = ()  # Of the features and, numbered after them, the pairs.
    relatives: Sequence[Relative] = ()
    summaries: Sequence[Summary] = ()

    def __len__(self) -> int:
        terms = len(self.pairs) + len(self.triples) + len(self.relatives)
        return terms + STATISTICS * len(self.summaries)

    def write(self, graph: Graph) -> str:
        parts = [write_pairs(graph, self.pairs)] if self.pairs else []
        if self.triples:
            with graph.reading(graph.join(graph.features, *parts), graph.width + len(self.pairs)):
                parts.append(write_pairs(graph, self.triples))
        parts += [relative.write(graph) for relative in self.relatives]
        return graph.join(*parts, *(summary.write(graph) for summary in self.summaries))


def find_derived(rows: Rows, matrix: np.ndarray) -> Derived:
    """`matrix` is the trees' view of the rows."""
    step = 1 + len(rows) // SCREENED_ROWS
    sample = rows.take(np.arange(0, len(rows), step))
    matrix = matrix[::step]

    def values_of(derived: Derived) -> np.ndarray:
        graph = Graph(rows.feature_count)
        return Member(graph.finish(derived.write(graph))).predict(sample.features)

    def best[T](terms: list[T], count: int, with_them: Callable[[list[T]], Derived]) -> list[T]:
        if not terms:
            return []
        widened = np.column_stack([matrix, values_of(with_them(terms))])
        gains = feature_gains(sample, widened)[-len(terms) :]
        return [terms[index] for index in np.argsort(-gains)[:count] if gains[index] > 0]

    numbers = useful_numbers(sample, matrix, PAIRED_NUMBERS)
    pairs = [pair for two in combinations(numbers, 2) for pair in _arithmetic(matrix, *two)]
    pairs = best(pairs, KEPT_PAIRS, Derived)
    triples = []
    if pairs:
        columns = np.column_stack([sample.features, values_of(Derived(pairs))])
        leaders = range(rows.feature_count, columns.shape[1])[:EXTENDED_TERMS]
        for two in product(leaders, numbers[:EXTENDED_TERMS]):
            triples += _arithmetic(columns, *two)
        triples = best(triples, KEPT_TRIPLES, lambda terms: Derived(pairs, terms))
    by_gain = np.argsort(-feature_gains(sample, matrix)[: rows.feature_count])
    relatives = [
        Relative(number, key, _group_means(rows.features[:, number], key))
        for key in _groupings(rows, by_gain[:GROUPINGS].tolist())
        for number in numbers[:GROUPED_NUMBERS]
        if key.features != (number,)
    ]
    relatives = best(relatives, KEPT_RELATIVES, lambda terms: Derived(relatives=terms))
    return Derived(pairs, triples, relatives)


def _arithmetic(matrix: np.ndarray, first: int, second: int) -> list[Pair]:
    if not np.nanstd(matrix[:, first], dtype=float) > 0:
        return []
    return [*pairs_of(matrix, first, second), Pair(first, second, is_product=True)]


def _groupings(rows: Rows, features: list[int]) -> list[GridKey]:
    keys = []
    for feature in features:
        values = rows.features[:, feature]
        distinct = np.unique(values[~np.isnan(values)])
        if rows.levels[feature] > MOST_LEVELS or rows.direction(feature) or len(distinct) < 2:
            continue
        cut = Cut(feature)
        if not rows.levels[feature] and (len(distinct) > MOST_GROUPS or (distinct % 1).any()):
            low, high = np.nanquantile(values, [0.01, 0.99]).tolist()
            cut = Cut(feature, low, (high - low or float(np.ptp(distinct))) / GROUP_STEPS)
        if (key := GridKey(rows.features, (cut,))).count:
            keys.append(key)
    return keys


def _group_means(values: np.ndarray, key: GridKey) -> np.ndarray:
    is_known = ~np.isnan(values)
    groups = key.training[is_known]
    overall = values[is_known].mean(dtype=float)
    sums = np.bincount(groups, values[is_known] - overall, key.count + 1)
    counts = np.bincount(groups, minlength=key.count + 1)
    return (overall + sums / (counts + PRIOR_ROWS)).astype(np.float32)
