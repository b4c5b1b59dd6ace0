"""What a booster learns from: the real rows and, with a teacher, the made-up ones too."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...problem.losses import Loss
from ...problem.rows import Rows
from ..fit import Params


@dataclass(frozen=True)
class TrainingSet:
    features: np.ndarray
    targets: np.ndarray  # (margins, rows), so that each margin's values lie together.
    weights: np.ndarray  # They add up as the real rows' do.
    loss: Loss
    is_distilled: bool

    @classmethod
    def of(cls, rows: Rows, params: Params) -> Self:
        """`teacher_weight` is the share of the weight that goes to the made-up rows."""
        features = rows.features
        targets = rows.perfect_outputs
        weights = rows.weights
        share = params.get("teacher_weight", 0)
        made_up = rows.distillation_set if share else None
        if made_up is not None:
            count = len(made_up.outputs)
            features = np.concatenate([features, made_up.features])
            targets = np.concatenate([targets, made_up.outputs])
            weights = np.append(weights * (1 - share), np.full(count, share * len(rows) / count))
        return cls(
            features=features,
            targets=np.ascontiguousarray(targets.T[-rows.loss.margin_count :]),
            weights=weights,
            loss=rows.loss.smoothed(params.get("huber")),
            is_distilled=made_up is not None,
        )

    def derivatives(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradients, hessians = self.loss.derivatives(margins, self.targets)
        return gradients * self.weights, hessians * self.weights
