"""A booster that gets more from each tree, and is still a plain XGBoost model."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xgboost

from ...problem.rows import Rows
from .booster import BoosterFit
from .documents import Document, as_document, set_leaves, set_trees, trees_of
from .leaves import LooseTree, reached_leaves, refit_leaves, replace_if_better
from .schedule import per_tree
from .training_set import TrainingSet

REFIT_PASSES = 3  # Tree by tree, the leaves are near their joint optimum by then.
# Regrown trees that see different columns come to specialise, and so repeat each other less.
LEAST_COLUMN_SHARE = 0.45


class Visit(NamedTuple):
    """One tree's turn to be changed."""

    position: int  # Its round.
    trees: list[LooseTree]  # All that add to its margin.
    margin: np.ndarray  # Each row's. Whoever changes the tree updates this in place.
    gradient: np.ndarray
    hessian: np.ndarray


class RefinedFit(BoosterFit):
    """Each refinement is a parameter:

    - `teacher_weight`: the share of the training weight that goes to the distillation set;
    - `regrow`: passes in which each tree is grown again to fit what all the others leave;
    - `refit`: the ridge penalty under which leaves are moved together.
    """

    @cached_property
    def training(self) -> xgboost.DMatrix:
        if not self._training_set.is_distilled:
            return super().training
        key = ("distilled", self.bins, self.params.get("columns"))
        return self.rows.cached(key, lambda: self.bin(self._training_set.features))

    def grow(self, rounds: int) -> None:
        schedule = per_tree(self.params, rounds)
        self._rng = np.random.default_rng(self.resources.seed)
        self._ridge = self.params.get("refit")
        self._trees: list[list[LooseTree]] = [[] for _ in range(self.rows.loss.margin_count)]
        self._margins = np.tile(self.rows.prior_margins[:, None], self.training.num_row())
        for visit in self._visits(rounds):
            tree = self._grow_tree(schedule[visit.position], visit.gradient, visit.hessian)
            tree.booster.reset()  # Frees the buffers that it was grown with.
            visit.trees.append(tree)
            visit.margin[:] += tree.step
        self._refit(rounds)
        if passes := self.params.get("regrow"):
            self._regrow(schedule, passes)
            self._refit(rounds)

    def predict(self, rows: Rows) -> np.ndarray:
        matrix = self.matrix(rows)
        totals = [
            sum(tree.values[reached_leaves(tree.booster, matrix)] for tree in trees)
            for trees in self._trees
        ]
        return self.rows.loss.link.outputs(np.column_stack(totals) + self.rows.prior_margins)

    def document(self) -> Document:
        # A model of the right kind to hold the trees. XGBoost writes none that has not been grown.
        self.configure({"max_depth": 1})
        self.booster.update(self.training, 0)
        document = super().document()
        written = []
        for round_trees in zip(*self._trees, strict=True):
            for tree in round_trees:
                (nodes,) = trees_of(as_document(tree.booster))
                set_leaves(nodes, tree.values)
                written.append(nodes)
        set_trees(document, written, self.rows.loss.margin_count)
        return document

    @cached_property
    def _training_set(self) -> TrainingSet:
        return TrainingSet.of(self.rows, self.params)

    def _visits(self, rounds: int, passes: int = 1) -> Iterator[Visit]:
        """Yield each tree with the gradient and Hessian of the loss at the current predictions."""
        for position in list(range(rounds)) * passes:
            gradients, hessians = self._training_set.derivatives(self._margins)
            for index, trees in enumerate(self._trees):
                yield Visit(
                    position=position,
                    trees=trees,
                    margin=self._margins[index],
                    gradient=gradients[index],
                    hessian=hessians[index],
                )

    def _refit(self, rounds: int) -> None:
        if self._ridge is None:
            return
        for visit in self._visits(rounds, REFIT_PASSES):
            tree = visit.trees[visit.position]
            visit.margin[:] += refit_leaves(tree, visit.gradient, visit.hessian, self._ridge)

    def _regrow(self, schedule: list[dict], passes: int) -> None:
        for visit in self._visits(len(schedule), passes):
            if self.resources.is_late():
                return
            values = {"colsample_bytree": 1, **schedule[visit.position], "learning_rate": 1}
            values["colsample_bytree"] *= self._rng.uniform(LEAST_COLUMN_SHARE, 1)
            rival = self._grow_tree(values, _gradient_without_tree(visit), visit.hessian)
            visit.margin[:] += replace_if_better(
                visit.trees, visit.position, rival, visit.gradient, visit.hessian, self._ridge
            )

    def _grow_tree(self, values: dict, gradient: np.ndarray, hessian: np.ndarray) -> LooseTree:
        """Each tree is a booster of its own, so that any can be dropped."""
        settings = {
            **self.engine,
            **self.in_training_units(values),
            "base_score": 0,
            "seed": int(self._rng.integers(2**31)),
        }
        booster = xgboost.Booster(settings, [self.training])
        booster.boost(self.training, 0, grad=gradient, hess=hessian)
        return LooseTree.of(booster, self.training)


def _gradient_without_tree(visit: Visit) -> np.ndarray:
    return visit.gradient - visit.hessian * visit.trees[visit.position].step
