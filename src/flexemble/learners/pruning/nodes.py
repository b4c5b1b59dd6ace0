"""Trees that can be grown and pruned one split at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np


class Rule(NamedTuple):
    column: int  # Among the binned ones.
    goes_left: np.ndarray  # For each bin.
    left_share: float  # Of the node's Hessian, when the rule was chosen.


@dataclass(eq=False)
class Node:
    """A leaf, until it has a rule.

    A split sets its left rows `value` above its right ones, and leaves their mean as it was. So
    taking it away changes nothing but its own rows.
    """

    rows: np.ndarray  # Sorted positions among the training rows.
    margin: int  # The one that its tree adds to.
    parent: Node | None = None
    depth: int = 0
    rule: Rule | None = None
    children: tuple[Node, ...] = ()  # Left and right.
    value: float = 0.0

    def split(self, rule: Rule, bins: np.ndarray) -> None:
        """`bins` holds every training row's bin in the rule's column."""
        is_left = rule.goes_left[bins[self.rows]]
        self.rule = rule
        self.children = tuple(
            Node(self.rows[side], self.margin, self, self.depth + 1) for side in (is_left, ~is_left)
        )

    def copy(self, parent: Node | None = None) -> Node:
        """Of this node and all below it."""
        twin = replace(self, parent=parent)
        twin.children = tuple(child.copy(twin) for child in self.children)
        return twin

    def prune(self) -> None:
        self.rule = None
        self.children = ()
        self.value = 0.0

    @property
    def shares(self) -> tuple[float, float]:
        """Of `value`, what the left rows get and what the right ones do."""
        assert self.rule is not None
        return 1 - self.rule.left_share, -self.rule.left_share

    @property
    def is_bottom_split(self) -> bool:
        return bool(self.children) and not any(child.children for child in self.children)

    def walk(self) -> Iterator[Node]:
        """This node and all below it, parents before their children."""
        waiting = [self]
        for node in waiting:
            yield node
            waiting += node.children


def splits_of(roots: list[Node]) -> list[Node]:
    return [node for root in roots for node in root.walk() if node.children]
