"""The search for the best trees of so many splits: grow too many, refit, prune, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .bins import Bins, RuleFinder
from .joint import Derivatives, JointFit
from .nodes import Node, Rule, splits_of

FIRST_SPLITS = 8
SIZE_RATIO = 1.8  # From one pass to the next, until the trees have all their splits.
# The rest were tuned on eight public tables, where halving or doubling changed little.
EXTRA_SHARE = 0.3  # Of the splits, that a pass adds at old leaves, and again in new trees.
LEAST_EXTRA_SPLITS = 25
CUT_SHARE = 0.1  # Of the splits, before each later pass.
NEW_TREE_DEPTH = 4
NEW_TREE_RATE = 0.5
MOST_SCANNED_COLUMNS = 32  # In one pass.
NEWTON_STEPS = 3
LEAST_GAIN = 1e-9


@dataclass(frozen=True)
class Limits:
    splits: int
    depth: int
    trees: float = np.inf  # For each margin.


class Forest:
    """`roots` are the trees. `intercepts` is each margin's value before any of them."""

    def __init__(
        self,
        bins: Bins,
        intercepts: np.ndarray,
        derivatives: Derivatives,
        ridge: float,
        limits: Limits,
        seed: int,
    ) -> None:
        self.roots: list[Node] = []
        self.intercepts = intercepts.astype(float)
        self._bins = bins
        self._derivatives = derivatives
        self._ridge = ridge
        self._limits = limits
        self._rng = np.random.default_rng(seed)
        self._all_rows = np.arange(bins.by_column.shape[1], dtype=np.int32)
        self._margins = np.tile(self.intercepts[:, None], len(self._all_rows))

    def fit(self, passes: int, is_quadratic: bool, is_late: Callable[[], bool]) -> None:
        """`passes` counts those at full size, after the ones that lead up to it."""
        steps = 1 if is_quadratic else NEWTON_STEPS
        sizes = [self._limits.splits]
        while sizes[0] > FIRST_SPLITS:
            sizes.insert(0, int(sizes[0] / SIZE_RATIO))
        for size in sizes:
            self._grow_and_prune(size, steps)
        for _ in range(passes - 1):
            if is_late() or not self.roots:
                break
            self._try_other_branches(steps)
        if not is_quadratic:
            self._refitted(2 * steps)

    def _grow_and_prune(self, size: int, steps: int) -> None:
        self._grow(size)
        joint = self._refitted(steps)
        joint.prune(size)
        self._margins = joint.margins
        self.roots = [root for root in self.roots if root.children]

    def _try_other_branches(self, steps: int) -> None:
        """Cut off some branches, grow others, and keep the change if the loss has fallen.

        Pruning takes only bottom splits, so by itself it would never undo a poor one above them.
        """
        roots = [root.copy() for root in self.roots]
        intercepts = self.intercepts.copy()
        margins = self._margins
        penalty = self._penalty
        self._cut_branches()
        self._margins = self._refitted(steps).margins
        self._grow_and_prune(self._limits.splits, steps)
        if self._loss_change(margins, self._margins) + self._penalty > penalty:
            self.roots = roots
            self.intercepts = intercepts
            self._margins = margins

    def _cut_branches(self) -> None:
        splits = splits_of(self.roots)
        to_cut = CUT_SHARE * len(splits)
        for position in self._rng.permutation(len(splits)):
            branch = splits_of([splits[position]])
            if len(branch) <= max(len(splits) / 2, 1):
                to_cut -= len(branch)
                for split in branch:
                    split.prune()
            if to_cut <= 0:
                break
        self.roots = [root for root in self.roots if root.children]

    @property
    def _penalty(self) -> float:
        return self._ridge * sum(split.value**2 for split in splits_of(self.roots)) / 2

    def _loss_change(self, before: np.ndarray, after: np.ndarray) -> float:
        """Simpson's rule over the loss's slope along the way."""
        change = after - before
        slopes = [np.vdot(self._derivatives(before + t * change)[0], change) for t in (0, 0.5, 1)]
        return float(np.dot(slopes, (1, 4, 1)) / 6)

    def _refitted(self, steps: int) -> JointFit:
        splits = splits_of(self.roots)
        row_count = len(self._all_rows)
        joint = JointFit(splits, self.intercepts, row_count, self._derivatives, self._ridge)
        joint.refit(steps)
        return joint

    def _grow(self, size: int) -> None:
        """To `size` splits and some more."""
        splits = splits_of(self.roots)
        finder = RuleFinder(self._bins, self._columns_to_scan(splits), self._ridge, self._rng)
        gradients, hessians = self._derivatives(self._margins)
        extra = max(int(EXTRA_SHARE * size), min(size, LEAST_EXTRA_SPLITS))
        wanted = size - len(splits) + 2 * extra
        for_new_trees = self._grow_trees(wanted // 2, finder, gradients.copy(), hessians)
        old_roots = self.roots
        self.roots = [*old_roots, *for_new_trees]
        wanted -= len(splits_of(for_new_trees))
        leaves = [node for root in old_roots for node in root.walk() if not node.children]
        self._split_best(leaves, wanted, finder, gradients, hessians)

    def _grow_trees(
        self, wanted: int, finder: RuleFinder, gradients: np.ndarray, hessians: np.ndarray
    ) -> list[Node]:
        """As boosting would, each of a random depth. Changes `gradients`."""
        margin_count = len(self.intercepts)
        tree_counts = np.bincount([root.margin for root in self.roots], minlength=margin_count)
        is_open = tree_counts < self._limits.trees
        roots = []
        while wanted > 0 and is_open.any():
            unexplained = (gradients**2).sum(axis=1) * is_open + 1e-300 * is_open
            margin = int(self._rng.choice(margin_count, p=unexplained / unexplained.sum()))
            root = Node(self._all_rows, margin)
            level = [root]
            for _ in range(self._rng.integers(NEW_TREE_DEPTH) + 1):
                level = self._split_best(level, len(level), finder, gradients, hessians)
            wanted -= max(len(splits_of([root])), 1)
            if not root.children:
                continue
            roots.append(root)
            tree_counts[margin] += 1
            is_open = tree_counts < self._limits.trees
            for leaf in (node for node in root.walk() if not node.children):
                own = hessians[margin, leaf.rows]
                step = gradients[margin, leaf.rows].sum() / (own.sum() + self._ridge)
                gradients[margin, leaf.rows] -= NEW_TREE_RATE * step * own
        return roots

    def _split_best(
        self,
        leaves: list[Node],
        most: int,
        finder: RuleFinder,
        gradients: np.ndarray,
        hessians: np.ndarray,
    ) -> list[Node]:
        """Split the leaves that gain most by it, and return their children."""
        leaves = [leaf for leaf in leaves if leaf.depth < self._limits.depth]
        found: list[tuple[float, Rule]] = finder.best_rules(leaves, gradients, hessians)
        children: list[Node] = []
        best_first = sorted(zip(found, leaves, strict=True), key=lambda pair: -pair[0][0])
        for (gain, rule), leaf in best_first[: max(most, 0)]:
            if gain > LEAST_GAIN:
                leaf.split(rule, self._bins.by_column[rule.column])
                children += leaf.children
        return children

    def _columns_to_scan(self, splits: list[Node]) -> np.ndarray:
        """Of a wide table, a sample in which those already in use are likelier."""
        count = len(self._bins.columns)
        if count <= MOST_SCANNED_COLUMNS:
            return np.arange(count)
        uses = np.bincount([split.rule.column for split in splits if split.rule], minlength=count)
        odds = 1 + 3 * np.sqrt(uses)
        return self._rng.choice(count, MOST_SCANNED_COLUMNS, replace=False, p=odds / odds.sum())
