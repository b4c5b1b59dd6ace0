"""A booster that gets more from each tree, and is still a plain XGBoost model."""

from functools import cached_property
from typing import Any

import numpy as np
import xgboost

from ..evaluation.fit import from_margins
from ..evaluation.problem import Rows
from .booster import BoosterFit
from .objective import Objective
from .schedule import expand

SWEEPS = 4


class PolishedFit(BoosterFit):
    """Three levers, each a parameter:

    - `teaching`: the share of the training weight that goes to the rows' lesson;
    - `regrow`: passes in which each tree is grown again to fit what all the others leave;
    - `refit`: the ridge penalty under which all leaves are then moved together.
    """

    @cached_property
    def _teaching(self) -> float:
        return self.params.get("teaching", 0) if self.rows.lesson else 0

    @cached_property
    def training(self) -> xgboost.DMatrix:
        if not (lesson := self.rows.lesson) or not self._teaching:
            return super().training
        features = [self.rows.features, lesson.features]
        return self.rows.cached(("taught", self._bins), lambda: self.bin(np.concatenate(features)))

    def _objective(self) -> Objective:
        rows, share = self.rows, self._teaching
        targets, weights = rows.ideal, rows.weights
        if rows.lesson and share:
            count = len(rows.lesson.outputs)
            targets = np.concatenate([targets, rows.lesson.outputs])
            weights = np.append(weights * (1 - share), np.full(count, share * len(rows) / count))
        targets = np.ascontiguousarray(targets.T[-rows.margins :], dtype=np.float32)
        return Objective(
            targets, weights.astype(np.float32), rows.classes, self.params.get("huber")
        )

    def grow(self, rounds: int) -> None:
        objective, columns = self._objective(), expand(self.params, rounds)
        schedule = [{name: values[t] for name, values in columns.items()} for t in range(rounds)]
        self._total = self._start = self.margins(self.training).T
        margins = self._start.copy()
        steps = []  # What each kept round adds to the margins.
        for values in schedule:
            steps.append(self._boost(values, *objective.derivatives(margins)))
            margins += steps[-1]
        self._kept = np.repeat(np.arange(rounds)[:, None], self.rows.margins, axis=1)
        for tree in list(range(rounds)) * self.params.get("regrow", 0):
            gradient, curvature = objective.derivatives(margins)
            # Around the present margins, the loss with this round taken out.
            gradient = gradient - curvature * steps[tree]
            step = self._boost({**schedule[tree], "learning_rate": 1}, gradient, curvature)
            change = step - steps[tree]
            better = (change * (gradient + curvature * (step + steps[tree]) / 2)).sum(axis=1) < 0
            self._kept[tree, better] = self._grown - 1
            margins[better] += change[better]
            steps[tree][better] = step[better]
        self._fit_leaves(objective, margins, steps)

    def _boost(self, values: dict, gradient: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        self.configure(values)
        self.booster.boost(self.training, self._grown, grad=gradient.T, hess=curvature.T)
        self._grown += 1
        before, self._total = self._total, self.margins(self.training).T
        return np.ascontiguousarray(self._total - before)

    def _leaves(self, matrix: xgboost.DMatrix) -> np.ndarray:
        """The node that each row reaches in each kept tree, (rounds, margins, rows)."""
        reached = self.booster.predict(matrix, pred_leaf=True, validate_features=False)
        reached = reached.reshape(matrix.num_row(), self._grown, -1).transpose(1, 2, 0)
        return reached[self._kept, np.arange(self.rows.margins)].astype(np.intp)

    def _fit_leaves(self, objective: Objective, margins: np.ndarray, steps: list) -> None:
        """Read off the leaf values, then improve them by Newton steps, a round at a time."""
        leaves = self._leaves(self.training)
        self._nodes = leaves.max() + 1
        leaves += self._offsets
        size = self._nodes * self.rows.margins
        self._values = np.zeros((len(leaves), size))
        for values, reached, step in zip(self._values, leaves, steps, strict=True):
            values[reached] = step
        if (ridge := self.params.get("refit")) is None:
            return
        for _ in range(SWEEPS):
            for values, reached in zip(self._values, leaves, strict=True):
                gradient, curvature = (
                    np.bincount(reached.ravel(), part.ravel(), size)
                    for part in objective.derivatives(margins)
                )
                move = np.clip(-(gradient + ridge * values) / (curvature + ridge), -2, 2)
                values += move
                margins += move.astype(np.float32)[reached]

    @property
    def _offsets(self) -> np.ndarray:
        """Numbers the nodes of a round's trees consecutively."""
        return self._nodes * np.arange(self.rows.margins)[:, None]

    def predict(self, rows: Rows) -> np.ndarray:
        leaves = self._leaves(self.matrix(rows)) + self._offsets
        total = sum(values[reached] for values, reached in zip(self._values, leaves, strict=True))
        return from_margins((total + self._start[:, :1]).T, self.rows.classes)

    def document(self) -> dict[str, Any]:
        document, width = super().document(), self.rows.margins
        model = document["learner"]["gradient_booster"]["model"]
        trees = [model["trees"][i] for i in (self._kept * width + np.arange(width)).ravel()]
        for index, values in enumerate(self._values.reshape(len(trees), -1)):
            tree = trees[index]
            tree["id"] = index
            for node in np.flatnonzero(np.array(tree["left_children"]) < 0):
                tree["split_conditions"][node] = float(values[node])
        model.update(trees=trees, tree_info=model["tree_info"][: len(trees)])
        model["iteration_indptr"] = model["iteration_indptr"][: len(self._kept) + 1]
        model["gbtree_model_param"]["num_trees"] = str(len(trees))
        return document
