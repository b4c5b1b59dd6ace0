"""LightGBM: the most gain per second on most tables."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...problem.rows import Rows
from ..family import PAIRS, Family, Workload
from ..features.screening import lightgbm_obstacle, lightgbm_settings
from ..features.views import ALL_DERIVED, SUMMARIES, VIEW_PARAMETERS, view_for
from ..fit import Fit, Params, Resources, geometric_checkpoints, rounds_to_converge
from ..onnx.graph import Graph
from ..onnx.libraries import lightgbm_trees
from ..onnx.trees import write_trees
from ..space import SWITCH, Range, Space

LEAST_BAGGED_ROWS = 20  # With fewer, a bag can be empty, and LightGBM fails.


class LightGBM(Family):
    name = "lightgbm"
    depth_parameter = "max_depth"
    learns_quantiles = True
    keeps_monotone = True
    preload = ("lightgbm",)

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        return LightGBMFit(params, rows, resources)

    def obstacle(self) -> str | None:
        return lightgbm_obstacle()

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        leaves = 12 if workload.is_small else 31
        leaf_rows = 5 if workload.is_small else 10
        usual = _params(workload, rate=0.07, leaves=leaves, leaf_rows=leaf_rows)
        shallow = _params(workload, rate=0.12, leaves=5, leaf_rows=5)
        randomised = _params(workload, rate=0.08, leaves=2 * leaves, leaf_rows=3)
        deep = _params(workload, rate=0.05, leaves=3 * leaves, leaf_rows=10)
        slow = _params(workload, rate=0.02, leaves=2 * leaves, leaf_rows=leaf_rows)
        derived = {"pairs": ALL_DERIVED, "feature_fraction": 0.3}
        return {
            10: {**usual, "pairs": 12, **workload.root},
            120: {**shallow, "max_bin": 1023, "feature_fraction": 0.4, "pairs": SUMMARIES},
            130: {**randomised, "extra_trees": True, "feature_fraction": 0.8, "pairs": 6},
            180: {**deep, "feature_fraction": 0.3, "one_hot": True, "pairs": 24},
            (220 if workload.is_small else 85): {**usual, **derived, **workload.root},
            215: {**randomised, "extra_trees": True, "feature_fraction": 0.5, "pairs": SUMMARIES},
            # From here on, configurations are for runs of minutes.
            240: {**slow, **derived},
            270: {**slow, "extra_trees": True, "feature_fraction": 0.7, "pairs": 12},
            280: {**slow, "feature_fraction": 0.3, "pairs": SUMMARIES},
        }

    def compact_configurations(self, workload: Workload) -> list[Params]:
        small = _params(workload, rate=0.25, leaves=8, leaf_rows=5)
        tiny = _params(workload, rate=0.5, leaves=4, leaf_rows=5)
        return [{**small, "feature_fraction": 0.9, "pairs": 6}, {**tiny, "feature_fraction": 1.0}]

    def space(self, rows: Rows) -> Space:
        return {
            "learning_rate": Range(0.01, 0.3, log=True),
            "num_leaves": Range(3, 200, log=True, integer=True),
            "min_data_in_leaf": Range(
                2, 400 if rows.target.form == "positive" else 80, log=True, integer=True
            ),
            "feature_fraction": Range(0.2, 1),
            "bagging_fraction": Range(0.5, 1),
            "lambda_l2": Range(0.001, 30, log=True),
            "extra_trees": SWITCH,
            "one_hot": SWITCH,
            "pairs": PAIRS,
        }


def _params(workload: Workload, rate: float, leaves: int, leaf_rows: int) -> Params:
    return {
        "learning_rate": workload.learning_rate(rate),
        "num_leaves": leaves,
        "min_data_in_leaf": round(leaf_rows * workload.dispersion),
        "feature_fraction": 0.5,
        "bagging_fraction": 0.85,
        "lambda_l2": workload.dispersion,
        "extra_trees": False,
        "one_hot": False,
        "max_bin": workload.bins,
        "pairs": 0,
    }


class LightGBMFit(Fit):
    checkpoints = geometric_checkpoints(10, 4200)

    def __init__(self, params: Params, rows: Rows, resources: Resources) -> None:
        super().__init__(params, rows, resources)
        self._view = view_for(rows, params)
        self._grown = 0
        # Scoring asks about the same rows at each checkpoint, so only the new trees need to run.
        self._predicted_rows: Rows | None = None
        self._predicted_rounds: list[int] = []
        self._predicted_margins = np.zeros(1)

    @cached_property
    def _boosters(self) -> list[Any]:
        """One, or one for each quantile."""
        import lightgbm

        bins = self.params.get("max_bin", 255)
        shared = {
            **lightgbm_settings(self.resources.threads),
            "max_bin": bins,
            "min_data_in_bin": 1,
            "feature_pre_filter": False,  # Or the binned rows would suit only one leaf size.
            "seed": self.resources.seed,
        }

        def bin_rows() -> lightgbm.Dataset:
            weights = self.rows.sample_weight
            data = lightgbm.Dataset(self._view.training, self.rows.y, weight=weights, params=shared)
            return data.construct()

        own = {name: value for name, value in self.params.items() if name not in VIEW_PARAMETERS}
        if len(self.rows) < LEAST_BAGGED_ROWS:
            own["bagging_fraction"] = 1
        data = self.rows.cached(("lightgbm", self._view, bins), bin_rows)
        if self.rows.monotone:
            own["monotone_constraints"] = list(self._view.directions)
            own["monotone_constraints_method"] = "intermediate"  # "basic" holds leaves too tight.
        return [
            lightgbm.Booster({**shared, **objective, "bagging_freq": 1, **own}, data)
            for objective in self.rows.loss.lightgbm_settings
        ]

    @property
    def sound_rounds(self) -> int:
        return rounds_to_converge(self.params["learning_rate"])

    def grow(self, rounds: int) -> None:
        for booster in self._boosters:
            for _ in range(self._grown, rounds):
                booster.update()
        self._grown = rounds

    def predict(self, rows: Rows) -> np.ndarray:
        if rows is not self._predicted_rows:
            self._predicted_rows = rows
            self._predicted_rounds = [0] * len(self._boosters)
            self._predicted_margins = np.zeros((len(rows), self.rows.loss.margin_count))
        columns = np.hsplit(self._predicted_margins, len(self._boosters))
        for position, booster in enumerate(self._boosters):
            if self._predicted_rounds[position] < booster.current_iteration():
                added = booster.predict(
                    self._view.transform(rows),
                    start_iteration=self._predicted_rounds[position],
                    raw_score=True,
                    num_threads=self.resources.threads,
                )
                columns[position] += added.reshape(len(rows), -1)
                self._predicted_rounds[position] = booster.current_iteration()
        return self.rows.loss.link.outputs(self._predicted_margins.copy())

    def write(self, graph: Graph) -> str:
        loss = self.rows.loss
        trees = [
            replace(tree, output=tree.output + position)
            for position, booster in enumerate(self._boosters)
            for tree in lightgbm_trees(booster)
        ]
        margins = write_trees(graph, self._view.write(graph), trees, loss.margin_count)
        return loss.link.write(graph, margins)


FAMILIES = [LightGBM()]
