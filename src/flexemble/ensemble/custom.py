"""Users' own estimators as members."""

import json
from collections.abc import Sequence
from functools import partial

from ..errors import UserError
from ..evaluation.fit import Learner
from ..options import CustomMember
from ..search.space import Space, parse_dimension


def custom_families(
    members: Sequence[CustomMember], task: str, must_save: bool
) -> tuple[dict[str, Learner], dict[str, Space]]:
    """Each member's learner and space, under a name that no built-in family has."""
    if not members:
        return {}, {}
    from sklearn.base import is_classifier, is_regressor

    from ..export.estimators import SAVABLE
    from .members.sklearn import CustomFit

    learners: dict[str, Learner] = {}
    spaces: dict[str, Space] = {}
    for member in members:
        estimator, family = member.estimator, f"custom-{member.name}"
        if family in learners:
            raise UserError(f"Two members are named {member.name!r}. Give each its own name.")
        if not hasattr(estimator, "__sklearn_tags__") or not (
            is_regressor(estimator)
            if task == "regression"
            else is_classifier(estimator) and hasattr(estimator, "predict_proba")
        ):
            wanted = "regressor" if task == "regression" else "classifier with predict_proba"
            raise UserError(f"The member {member.name!r} must be a scikit-learn {wanted}.")
        if must_save and type(estimator) not in SAVABLE:
            raise UserError(
                f"The member {member.name!r} cannot be saved without pickle. Use it in "
                "WeightedEnsembleRegressor or WeightedEnsembleClassifier, or choose from "
                f"{', '.join(sorted(kind.__name__ for kind in SAVABLE))}."
            )
        if unknown := set(member.space) - set(estimator.get_params()):
            raise UserError(f"The member {member.name!r} has no parameter {min(unknown)!r}.")
        learners[family] = partial(CustomFit, estimator, must_save)
        spaces[family] = {k: parse_dimension(k, written) for k, written in member.space.items()}
        try:
            json.dumps([vars(dimension) for dimension in spaces[family].values() if must_save])
        except TypeError as error:
            raise UserError(f"The space of {member.name!r} cannot be logged: {error}.") from error
    return learners, spaces
