"""Users' own scikit-learn estimators as families."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..errors import UserError
from ..options import CustomMember
from ..problem.rows import Rows
from ..runtime.member import Member, Predictor
from .estimator_fit import EstimatorFit, estimator_outputs
from .family import Family, Workload
from .fit import Fit, Params, Resources
from .space import Space, parse_dimension


class CustomFamily(Family):
    learns_roots = False
    adapts_to_time = False
    takes_effects = False
    columns_when_wide = None

    def __init__(self, member: CustomMember, must_save: bool) -> None:
        self.name = f"custom-{member.name}"  # No built-in family has such a name.
        self._estimator = member.estimator
        self._must_save = must_save
        self._space = {name: parse_dimension(name, given) for name, given in member.space.items()}

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        from sklearn.base import clone

        estimator = clone(self._estimator).set_params(**params)
        if estimator.get_params().get("random_state", resources.seed) is None:
            estimator.set_params(random_state=resources.seed)
        return CustomFit(rows, resources, estimator, self._must_save)

    def start(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        return self.new_fit(params, rows, resources)  # A `power` here is the estimator's own.

    def supports(self, rows: Rows) -> bool:
        return not (rows.monotone or rows.loss.quantiles)

    def search_space(self, rows: Rows) -> Space:
        return self._space

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        return {0: {}}


class CustomFit(EstimatorFit):
    """A user's estimator, on standardised numbers and one-hot categories."""

    def __init__(self, rows: Rows, resources: Resources, estimator: Any, must_save: bool) -> None:
        self._must_save = must_save
        self._shift = 0.0
        # A Poisson loss or a logarithm needs the sign kept. No kind that can be saved has either.
        if rows.target.non_negative and type(estimator) not in _savable():
            self._shift = rows.target.offset / rows.target.scale
            uncentred = np.maximum(rows.y + self._shift, 0)
            rows = rows.cached("uncentred", partial(replace, rows, y=uncentred))
        super().__init__({"view": "linear"}, rows, resources, estimator)

    def predict(self, rows: Rows) -> np.ndarray:
        return super().predict(rows) - self._shift

    def unsaved(self) -> Predictor | None:
        if self._must_save:
            return None
        return _UnsavedMember(self.view.member, self.estimator, self.rows.classes, self._shift)


@dataclass(frozen=True)
class _UnsavedMember:
    view: Member
    estimator: Any
    classes: int
    shift: float

    def predict(self, features: np.ndarray) -> np.ndarray:
        matrix = self.view.predict(features)
        return estimator_outputs(self.estimator, matrix, self.classes) - self.shift


def custom_families(members: Sequence[CustomMember], task: str, must_save: bool) -> list[Family]:
    """Raises UserError for a member that cannot be trained, or saved where it must be."""
    names = [member.name for member in members]
    for member in members:
        if names.count(member.name) > 1:
            raise UserError(f"Two members are named {member.name!r}. Give each its own name.")
        _check_kind(member, task)
        if must_save:
            _check_savable(member)
        if unknown := set(member.space) - set(member.estimator.get_params()):
            raise UserError(f"The member {member.name!r} has no parameter {min(unknown)!r}.")
    return [CustomFamily(member, must_save) for member in members]


def _check_kind(member: CustomMember, task: str) -> None:
    from sklearn.base import is_classifier, is_regressor

    estimator = member.estimator
    is_estimator = hasattr(estimator, "__sklearn_tags__")
    if task == "regression":
        wanted = "regressor"
        fits = is_estimator and is_regressor(estimator)
    else:
        wanted = "classifier with predict_proba"
        fits = is_estimator and is_classifier(estimator) and hasattr(estimator, "predict_proba")
    if not fits:
        raise UserError(f"The member {member.name!r} must be a scikit-learn {wanted}.")


def _check_savable(member: CustomMember) -> None:
    if type(member.estimator) not in _savable():
        raise UserError(
            f"The member {member.name!r} cannot be saved without pickle. Use it in "
            "WeightedEnsembleRegressor or WeightedEnsembleClassifier, or choose from "
            f"{', '.join(sorted(kind.__name__ for kind in _savable()))}."
        )
    try:
        json.dumps([vars(parse_dimension(*item)) for item in member.space.items()])
    except TypeError as error:
        raise UserError(f"The space of {member.name!r} cannot be logged: {error}.") from error


def _savable() -> tuple[type, ...]:
    from .onnx.estimators import SAVABLE  # It imports scikit-learn, which few runs' drivers need.

    return SAVABLE
