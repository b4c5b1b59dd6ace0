"""LightGBM as a member."""

from functools import cached_property

import lightgbm
import numpy as np

from ...evaluation.fit import Fit, Params, from_margins, geometric_checkpoints
from ...export.graph import Graph
from ...export.libraries import lightgbm_trees
from ...export.trees import write_trees
from ...problem.problem import Rows
from .pairs import lightgbm_settings
from .views import view_for

_OURS = ("one_hot", "pairs")


class LightgbmFit(Fit):
    checkpoints = geometric_checkpoints(10, 3000)

    def __init__(self, params: Params, rows: Rows, seed: int) -> None:
        super().__init__(params, rows, seed)
        self._view = view_for(rows, params)
        self._grown = 0
        self._known: tuple[Rows | None, int, np.ndarray] = (None, 0, np.zeros(1))

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        bins = self.params.get("max_bin", 255)
        binning = {"max_bin": bins, "min_data_in_bin": 1, "feature_pre_filter": False}
        shared = {**lightgbm_settings(self.rows), **binning, "seed": self.seed}
        shared["num_threads"] = self.threads

        def bin_rows() -> lightgbm.Dataset:
            matrix, weights = self._view.training, self.rows.sample_weight
            return lightgbm.Dataset(matrix, self.rows.y, weight=weights, params=shared).construct()

        own = {name: value for name, value in self.params.items() if name not in _OURS}
        if len(self.rows) < 20:  # LightGBM fails on an empty bag.
            own["bagging_fraction"] = 1
        data = self.rows.cached(("lightgbm", self._view, bins), bin_rows)
        return lightgbm.Booster({**shared, "bagging_freq": 1, **own}, data)

    def grow(self, rounds: int) -> None:
        for _ in range(self._grown, rounds):
            self._booster.update()
        self._grown = rounds

    def predict(self, rows: Rows) -> np.ndarray:
        # Scoring asks about the same rows at each checkpoint, so only the new trees are run.
        _, done, margins = self._known if self._known[0] is rows else (rows, 0, np.zeros(1))
        if done < (rounds := self._booster.current_iteration()):
            matrix = self._view.transform(rows)
            added = self._booster.predict(matrix, done, raw_score=True, num_threads=1)
            margins = margins + np.asarray(added).reshape(len(rows), -1)
        self._known = rows, rounds, margins
        return from_margins(margins, self.rows.classes)

    def write(self, graph: Graph) -> str:
        trees, width = lightgbm_trees(self._booster), self.rows.margins
        total = write_trees(graph, self._view.write(graph), trees, width)
        return graph.from_margins(total, width, self.rows.classes)
