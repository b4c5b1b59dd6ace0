"""Trees whose leaf values can still move, under a quadratic model of the loss."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xgboost

NEIGHBOURS = 7  # The trees that adapt to a new one before it is judged. All would cost n².
LARGEST_MOVE = 2  # Far from where it was taken, the quadratic model no longer holds.


@dataclass
class LooseTree:
    booster: xgboost.Booster  # Of this tree alone. Only its splits count.
    leaves: np.ndarray  # The node that each training row reaches.
    values: np.ndarray  # By node.

    @classmethod
    def of(cls, booster: xgboost.Booster, training: xgboost.DMatrix) -> Self:
        leaves = reached_leaves(booster, training)
        values = np.zeros(leaves.max() + 2)  # The last leaf's sibling may have no rows.
        values[leaves] = booster.predict(training, output_margin=True, validate_features=False)
        return cls(booster, leaves.astype(np.min_scalar_type(len(values))), values)

    @property
    def step(self) -> np.ndarray:
        """What the tree adds to each training row's margin."""
        return self.values.take(self.leaves)


def reached_leaves(booster: xgboost.Booster, matrix: xgboost.DMatrix) -> np.ndarray:
    return booster.predict(matrix, pred_leaf=True, validate_features=False).ravel().astype(np.intp)


def refit_leaves(
    tree: LooseTree, gradient: np.ndarray, hessian: np.ndarray, ridge: float
) -> np.ndarray:
    """Move the leaves by a Newton step, and return how each row's margin changes."""
    leaves = tree.leaves.astype(np.intp)
    leaf_gradient = np.bincount(leaves, gradient, len(tree.values)) + ridge * tree.values
    leaf_hessian = np.bincount(leaves, hessian, len(tree.values)) + ridge
    move = np.clip(-leaf_gradient / leaf_hessian, -LARGEST_MOVE, LARGEST_MOVE)
    tree.values = tree.values + move
    return move.take(leaves)


def replace_if_better(
    trees: list[LooseTree],
    position: int,
    rival: LooseTree,
    gradient: np.ndarray,
    hessian: np.ndarray,
    ridge: float | None,
) -> np.ndarray | float:
    """Put `rival` at `position` if that lowers the loss, and return how the margins change.

    The old tree has the others' leaves fitted around it, so with a `ridge` the rival gets that too.
    """
    positions = (position + np.arange(min(len(trees), 1 + NEIGHBOURS))) % len(trees)
    old = [trees[index] for index in positions]
    new = [rival, *map(replace, old[1:])]
    change = rival.step - old[0].step
    penalty = 0.0
    if ridge is not None:
        for tree in [*new[1:], *new, rival]:
            change += refit_leaves(tree, gradient + hessian * change, hessian, ridge)
        penalty = ridge * (_squared_values(new) - _squared_values(old)) / 2
    if change @ (gradient + hessian * change / 2) + penalty >= 0:
        return 0.0
    rival.booster.reset()  # Frees the buffers that it was grown with.
    for index, tree in zip(positions, new, strict=True):
        trees[index] = tree
    return change


def _squared_values(trees: list[LooseTree]) -> float:
    return sum(tree.values @ tree.values for tree in trees)
