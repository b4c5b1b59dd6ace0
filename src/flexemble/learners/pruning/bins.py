"""Binned rows, and the best rule for splitting each of some nodes."""

from collections.abc import Iterator, Sequence

import numpy as np

from .nodes import Node, Rule

MOST_BINS = 128
LEVEL_SMOOTHING_ROWS = 5  # Levels are ordered by their mean gradient, shrunk by so many rows.
LEAST_LEAF_ROWS = 2.5  # Counted in average Hessians. A leaf of fewer gives their targets away.
MOST_SCANNED_ROWS = 4000  # Of a node. A sample shows its best rule about as well.
OFFERED_SHARE = 0.85  # Of the columns, to each node. With all, every pass would find the same.
_LARGEST = np.finfo(np.float32).max
NODES_AT_ONCE = 64  # Keeps their histograms within the processor's cache.


class Bins:
    """Bin 0 holds missing cells. A number's bins follow its cuts, and a category's its codes.

    `levels` is zero for a number. A category's rarest levels share the last bin.
    """

    def __init__(self, features: np.ndarray, levels: np.ndarray, columns: np.ndarray) -> None:
        self.columns = columns
        self.levels = levels[columns]
        by_column = features.T[columns]
        self._cuts = [
            np.arange(1, min(count, MOST_BINS - 1), dtype=np.float32) if count else _cuts(values)
            for values, count in zip(by_column, self.levels, strict=True)
        ]
        self.count = max(map(len, self._cuts)) + 2
        self.by_column = np.array(list(map(_binned, by_column, self._cuts, strict=True)), np.uint8)

    def threshold(self, rule: Rule) -> float:
        """A number below this goes left."""
        bounds = [-_LARGEST, *self._cuts[rule.column], _LARGEST]
        return float(bounds[min(rule.goes_left[1:].sum(), len(bounds) - 1)])

    def right_levels(self, rule: Rule) -> list[int]:
        codes = np.arange(self.levels[rule.column])
        return codes[~rule.goes_left[_binned(codes, self._cuts[rule.column])]].tolist()


class RuleFinder:
    """Scans some of the columns, under the loss's derivatives, which are (margins, rows)."""

    def __init__(
        self, bins: Bins, columns: np.ndarray, ridge: float, rng: np.random.Generator
    ) -> None:
        self._bins = bins
        self._columns = columns
        self._levels = bins.levels[columns]
        self._is_category = self._levels > 0
        self._ridge = ridge
        self._rng = rng
        starts = bins.count * np.arange(len(columns), dtype=np.uint16)
        self._cells = np.ascontiguousarray(bins.by_column[columns].T) + starts

    def best_rules(
        self, nodes: Sequence[Node], gradients: np.ndarray, hessians: np.ndarray
    ) -> list[tuple[float, Rule]]:
        """For each node, what its best rule would gain by itself, and that rule."""
        row_hessian = float(hessians.mean())
        found: list[tuple[float, Rule]] = []
        for start in range(0, len(nodes), NODES_AT_ONCE):
            some = nodes[start : start + NODES_AT_ONCE]
            sums = np.array([self._histograms(node, gradients, hessians) for node in some])
            found += self._scan(sums, row_hessian)
        return found

    def _scan(self, sums: np.ndarray, row_hessian: float) -> Iterator[tuple[float, Rule]]:
        """`sums` is (nodes, gradient or Hessian, columns, bins)."""
        order = self._scanning_order(sums, row_hessian)
        ordered = sums
        if self._is_category.any():
            ordered = np.take_along_axis(sums, order[:, None], axis=3)
        # On the left are the bins up to each, with the first or else without it.
        lefts = [ordered.cumsum(axis=3)]
        totals = lefts[0][:, :, :1, -1:]
        if sums[:, 1, :, 0].any():
            lefts.append(lefts[0] - ordered[..., :1])
        gains = np.stack([self._gains(left, totals, row_hessian) for left in lefts], axis=1)
        if len(self._columns) > 1:
            gains *= self._rng.random((len(sums), 1, len(self._columns), 1)) < OFFERED_SHARE
        for node, own in enumerate(gains):
            first, column, last = np.unravel_index(own.argmax(), own.shape)
            goes_left = np.zeros(self._bins.count, bool)
            goes_left[order[node, column, first : last + 1]] = True
            share = float(lefts[first][node, 1, column, last] / max(totals[node, 1, 0, 0], 1e-30))
            # Missing cells and levels that the node has not seen go with the most rows.
            is_unseen = sums[node, 1, column] == 0
            if not self._is_category[column]:
                is_unseen[1:] = False
            goes_left[is_unseen] = share > 0.5
            if self._is_category[column] and goes_left[1 : 1 + self._levels[column]].all():
                goes_left, share = ~goes_left, 1 - share  # XGBoost wants a level on the right.
            rule = Rule(int(self._columns[column]), goes_left, share)
            yield float(own[first, column, last]), rule

    def _histograms(self, node: Node, gradients: np.ndarray, hessians: np.ndarray) -> np.ndarray:
        step = 1 + len(node.rows) // MOST_SCANNED_ROWS
        rows = node.rows[self._rng.integers(step) :: step]
        cells = self._cells.take(rows, axis=0).ravel().astype(np.intp)
        width = len(self._columns)
        sums = [
            np.bincount(cells, values[node.margin][rows].repeat(width), width * self._bins.count)
            for values in (gradients, hessians)
        ]
        return step * np.array(sums, np.float32).reshape(2, width, -1)

    def _scanning_order(self, sums: np.ndarray, row_hessian: float) -> np.ndarray:
        """(nodes, columns, bins). A number's bins keep their order."""
        gradients, hessians = sums[:, 0], sums[:, 1]
        order = np.tile(np.arange(self._bins.count), (*gradients.shape[:2], 1))
        chosen = self._is_category
        means = gradients[:, chosen] / (hessians[:, chosen] + LEVEL_SMOOTHING_ROWS * row_hessian)
        order[:, chosen] = np.argsort(means, axis=2, kind="stable")
        return order

    def _gains(self, left: np.ndarray, totals: np.ndarray, row_hessian: float) -> np.ndarray:
        share = left[:, 1] / totals[:, 1].clip(min=1e-30)
        gradient = left[:, 0] - share * totals[:, 0]
        hessian = left[:, 1] * (1 - share)
        is_large_enough = np.minimum(left[:, 1], totals[:, 1] - left[:, 1]) > np.float32(
            LEAST_LEAF_ROWS * row_hessian
        )
        return gradient**2 / (np.abs(hessian) + np.float32(self._ridge)) * is_large_enough


def _binned(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(cuts, values, "right"))


def _cuts(values: np.ndarray) -> np.ndarray:
    """Halfway between neighbouring values, at evenly spaced ranks if there are too many."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    above = np.arange(1, len(distinct))
    if len(above) > MOST_BINS - 2:
        # Part of the weight goes to the values alone, so that a long tail gets cuts too.
        ranks = (counts / counts.sum() + 0.3 / len(counts)).cumsum()
        wanted = np.linspace(0, ranks[-1], MOST_BINS)[1:-1]
        above = np.unique(np.searchsorted(ranks, wanted).clip(1, len(distinct) - 1))
    halfway = distinct[above - 1] / 2 + distinct[above] / 2
    return np.where(halfway > distinct[above - 1], halfway, distinct[above])
