"""The view that a member's parameters ask for, shared by all trials on the same rows."""

from collections.abc import Callable

import numpy as np

from ...problem.rows import Rows
from ..fit import Params
from .dense_view import DenseView
from .derived import Derived, find_derived
from .pairs import find_pairs
from .summaries import find_summaries
from .tree_view import TreeView
from .view import View

VIEW_PARAMETERS = ("view", "one_hot", "pairs", "knots")
MOST_RAMPS = 1200  # Over all columns, so a wide table gets fewer for each.
USUAL_KNOTS = 12
ALL_DERIVED = "derived"
SUMMARIES = "summaries"


def view_for(rows: Rows, params: Params) -> View:
    pairs = params.get("pairs", 0)
    if "view" in params:
        return dense_view(rows, params["view"], pairs, params.get("knots", USUAL_KNOTS))
    return tree_view(rows, params.get("one_hot", False), pairs)


def tree_view(rows: Rows, one_hot: bool = False, pairs: int | str = 0) -> TreeView:
    """`pairs` is how many of the best pairs to add, or ALL_DERIVED, or SUMMARIES."""
    one_hot = one_hot and max(rows.levels) > 2
    return rows.cached(
        ("tree view", one_hot, pairs), lambda: TreeView(rows, one_hot, _derived(rows, pairs))
    )


def dense_view(rows: Rows, mode: str, pairs: int | str = 0, knots: int = USUAL_KNOTS) -> DenseView:
    knots = int(np.clip(MOST_RAMPS // rows.feature_count, 1, knots))
    return rows.cached(
        (mode, pairs, knots), lambda: DenseView(tree_view(rows, True, pairs), mode, knots)
    )


def _derived(rows: Rows, pairs: int | str) -> Derived:
    def found[T](find: Callable[[Rows, np.ndarray], T]) -> T:
        return rows.cached(find, lambda: find(rows, tree_view(rows).training))

    if pairs == SUMMARIES:
        return Derived(summaries=found(find_summaries))
    if isinstance(pairs, str):
        return found(find_derived)
    return Derived(found(find_pairs)[:pairs]) if pairs else Derived()
