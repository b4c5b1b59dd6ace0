"""Giving a logged candidate another decision rule, with no training."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..problem.metrics import find_metric
from ..runtime.member import Member
from ..runtime.model import Model
from ..selection.thresholds import ThresholdCurve, check_rule, with_decision
from . import keys
from .workfolder import read_document

_OPPOSITES = {"increasing": "decreasing", "decreasing": "increasing"}


def with_rule(
    model: Model, candidates: Path, name: str, rule: dict[str, Any], has_named_positive: bool
) -> Model:
    """As in training, the rule is about the rarer class unless the user named the positive one."""
    check_rule(rule, find_metric(model.record.metric if model.record else None, model.target))
    if not (path := candidates / keys.CURVES).is_file():
        return with_decision(model, None, rule)
    curve = ThresholdCurve(**read_document(path)["curves"][name])
    is_commoner = curve.hits[-1] > curve.alarms[-1]
    if is_commoner and model.target.positive == 1 and not has_named_positive:
        return with_decision(_with_first_class_positive(model), curve.mirrored(), rule)
    return with_decision(model, curve, rule)


def _with_first_class_positive(model: Model) -> Model:
    """It predicts the same. Its constraints and XGBoost file speak of the positive class."""
    members = list(model.members)
    if model.booster and isinstance(members[0], Member):
        import xgboost

        from ..learners.boosting.documents import as_booster, as_document, for_the_other_class

        document = as_document(xgboost.Booster(model_file=bytearray(model.booster)))
        for_the_other_class(document)
        members = [replace(members[0], booster=bytes(as_booster(document).save_raw("ubj")))]
    return replace(
        model,
        target=replace(model.target, positive=0),
        members=members,
        monotone={column: _OPPOSITES[way] for column, way in model.monotone.items()},
    )
