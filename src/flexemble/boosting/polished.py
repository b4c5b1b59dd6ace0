"""A booster that gets more from each tree, and is still a plain XGBoost model."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from time import monotonic
from typing import Any

import numpy as np
import xgboost

from ..evaluation.fit import from_margins, prior_margins
from ..problem.problem import Rows
from .booster import BoosterFit, as_document
from .leaves import LooseTree, reached_leaves, refit_leaves, replace_if_better
from .objective import Objective
from .schedule import expand
from .splits import Cells, resplit

SWEEPS = 3
# Regrown trees that see different columns come to specialise, and so repeat each other less.
LEAST_COLUMN_SHARE = 0.45


class PolishedFit(BoosterFit):
    """Four levers, each a parameter:

    - `teaching`: the share of the training weight that goes to the rows' lesson;
    - `regrow`: passes in which each tree is grown again to fit what all the others leave;
    - `resplit`: passes in which each split is chosen again to suit the subtrees below it;
    - `refit`: the ridge penalty under which leaves are moved together.
    """

    @cached_property
    def _teaching(self) -> float:
        return self.params.get("teaching", 0) if self.rows.lesson else 0

    @property
    def _features(self) -> np.ndarray:
        if self.rows.lesson and self._teaching:
            return np.concatenate([self.rows.features, self.rows.lesson.features])
        return self.rows.features

    @cached_property
    def training(self) -> xgboost.DMatrix:
        if not self._teaching:
            return super().training
        return self.rows.cached(("taught", self._bins), lambda: self.bin(self._features))

    def _objective(self) -> Objective:
        rows, share = self.rows, self._teaching
        targets, weights = rows.ideal, rows.weights
        if rows.lesson and share:
            count = len(rows.lesson.outputs)
            targets = np.concatenate([targets, rows.lesson.outputs])
            weights = np.append(weights * (1 - share), np.full(count, share * len(rows) / count))
        targets = np.ascontiguousarray(targets.T[-rows.margins :])
        return Objective(targets, weights, rows.classes, self.params.get("huber"))

    def grow(self, rounds: int) -> None:
        columns, self._loss = expand(self.params, rounds), self._objective()
        schedule = [{name: values[t] for name, values in columns.items()} for t in range(rounds)]
        self._rng, self._ridge = np.random.default_rng(self.seed), self.params.get("refit")
        self._trees: list[list[LooseTree]] = [[] for _ in range(self.rows.margins)]  # By margin.
        self._margins = np.tile(prior_margins(self.rows)[:, None], self.training.num_row())
        for place, trees, margin, *pull in self._visit(rounds):
            trees.append(self._grow_tree(schedule[place], *pull))
            trees[place].booster.reset()  # Frees the buffers that it was grown with.
            margin += trees[place].step
        self._refit(rounds)
        if passes := self.params.get("regrow"):
            self._regrow(schedule, passes)
            self._refit(rounds)
        for _ in range(0 if self.categorical.all() else self.params.get("resplit", 0)):
            if monotonic() < self.deadline:
                self._resplit(rounds)
                self._refit(rounds)

    def _visit(self, rounds: int, passes: int = 1) -> Iterator[tuple]:
        """Each tree's place and fellows, and their margin with the loss's derivatives by it."""
        for _, place in product(range(passes), range(rounds)):
            derivatives = self._loss.derivatives(self._margins)
            for parts in zip(self._trees, self._margins, *derivatives, strict=True):
                yield place, *parts

    def _refit(self, rounds: int) -> None:
        if self._ridge is not None:
            for place, trees, margin, gradient, curvature in self._visit(rounds, SWEEPS):
                margin += refit_leaves(trees[place], gradient, curvature, self._ridge)

    def _regrow(self, schedule: list[dict], passes: int) -> None:
        for place, trees, margin, gradient, curvature in self._visit(len(schedule), passes):
            if monotonic() > self.deadline:
                return
            values = {"colsample_bytree": 1, **schedule[place], "learning_rate": 1}
            values["colsample_bytree"] *= self._rng.uniform(LEAST_COLUMN_SHARE, 1)
            rival = self._grow_tree(values, gradient - curvature * trees[place].step, curvature)
            margin += replace_if_better(trees, place, rival, gradient, curvature, self._ridge)

    def _resplit(self, rounds: int) -> None:
        numeric = np.flatnonzero(~self.categorical)
        key = ("cells", bool(self._teaching))
        cells = self.rows.cached(key, lambda: Cells(self._features, numeric))
        for place, trees, margin, gradient, curvature in self._visit(rounds):
            old = trees[place]
            others = gradient - curvature * old.step
            trees[place] = resplit(old, cells, others, curvature)
            margin += trees[place].step - old.step

    def _grow_tree(self, values: dict, gradient: np.ndarray, curvature: np.ndarray) -> LooseTree:
        """Each tree is a booster of its own, so that any can be dropped."""
        alone = {"base_score": 0, "seed": int(self._rng.integers(2**31))}
        settings = {**self.engine, **self.in_training_units(values), **alone}
        booster = xgboost.Booster(settings, [self.training])
        booster.boost(self.training, 0, grad=gradient, hess=curvature)
        return LooseTree.of(booster, self.training)

    def predict(self, rows: Rows) -> np.ndarray:
        matrix = self.matrix(rows)
        totals = [
            sum(tree.values[reached_leaves(tree.booster, matrix)] for tree in trees)
            for trees in self._trees
        ]
        return from_margins(np.column_stack(totals) + prior_margins(self.rows), self.rows.classes)

    def document(self) -> dict[str, Any]:
        # A model of the right kind to hold the trees. XGBoost writes none that has not been grown.
        self.configure({"max_depth": 1})
        self.booster.update(self.training, 0)
        document, width = super().document(), self.rows.margins
        trees: list[dict] = []
        for tree in (tree for grown in zip(*self._trees, strict=True) for tree in grown):
            (written,) = as_document(tree.booster)["learner"]["gradient_booster"]["model"]["trees"]
            for node in np.flatnonzero(np.array(written["left_children"]) < 0):
                written["split_conditions"][node] = float(tree.values[node])
            trees.append({**written, "id": len(trees)})
        model = document["learner"]["gradient_booster"]["model"]
        model.update(trees=trees, tree_info=[index % width for index in range(len(trees))])
        model["iteration_indptr"] = list(range(0, len(trees) + 1, width))
        model["gbtree_model_param"]["num_trees"] = str(len(trees))
        return document
