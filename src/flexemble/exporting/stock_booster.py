"""One booster as a file that stock XGBoost and SHAP use on the user's own pandas frames."""

import numpy as np
import orjson
import pandas as pd
import xgboost

from ..errors import UserError
from ..learners.boosting.documents import Document, as_booster, as_document
from ..runtime.encoding import Column
from ..runtime.encoding.columns import Boolean, Category, Number
from ..runtime.encoding.frames import quoted
from ..runtime.model import Model
from .probes import probe_rows, require_agreement
from .stock_levels import OTHER_LEVEL, name_levels


def export_xgboost(model: Model, suffix: str) -> tuple[bytes, list[str]]:
    """The file, and notes on it."""
    if suffix not in (".json", ".ubj"):
        raise UserError("XGBoost knows a file by its name. End it in .json or .ubj.")
    if model.booster is None:
        raise UserError(
            "This model is not one plain booster. Register its run's `flexible` candidate, train "
            "with --max-splits, or export it as onnx."
        )
    stock = xgboost.Booster(model_file=bytearray(model.booster))
    _refuse_encoded_columns(model, list(stock.feature_types or ()))
    document = as_document(stock)
    names = [column.name for column in model.schema.columns]
    document["learner"]["feature_names"] = names
    probes = probe_rows(model, with_unfamiliar=False)
    name_levels(document, model, probes)
    _calibrate(document, model, stock.inplace_predict(model.encode(probes)), probes)
    booster = as_booster(document)
    content = bytes(booster.save_raw(suffix[1:]))
    _check(model, xgboost.Booster(model_file=bytearray(content)), probes)
    return content, _notes(model)


def _refuse_encoded_columns(model: Model, feature_types: list[str]) -> None:
    def is_plain(column: Column) -> bool:
        if set(column.name) & set("[]<"):
            return False
        if isinstance(column, Category):
            return feature_types[model.schema.feature_columns.index(column.name)] == "c"
        if isinstance(column, Number):
            return column.offset == 0 and column.scale == 1 and not column.marked_numbers
        return isinstance(column, Boolean)

    if refused := [column.name for column in model.schema.columns if not is_plain(column)]:
        raise UserError(
            f"XGBoost cannot read {quoted(refused)} as the model does. It takes no dates, text, "
            "categories of over 1,000 levels, numbers that need centring or have a missing marker, "
            "or names with [, ] or <. Export the model as onnx."
        )


def _calibrate(document: Document, model: Model, raw: np.ndarray, probes: pd.DataFrame) -> None:
    """Add what the model does after its trees: a factor for totals, or each quantile's shift."""
    parameters = document["learner"]["learner_model_param"]
    starts = np.array(orjson.loads(parameters["base_score"]), ndmin=1)
    if model.blend.shifts:
        starts = starts + np.multiply(model.blend.shifts, model.target.scale)
    elif model.target.form == "positive":
        starts = starts * np.median(_without_exposure(model, probes)[:, 0] / raw)
    parameters["base_score"] = str(starts.tolist())


def _without_exposure(model: Model, probes: pd.DataFrame) -> np.ndarray:
    if model.exposure:
        probes = probes.assign(**{model.exposure: 1.0})
    return model.outputs(model.inputs(probes))


def _check(model: Model, booster: xgboost.Booster, probes: pd.DataFrame) -> None:
    categories = [column.name for column in model.schema.columns if isinstance(column, Category)]
    frame = probes.astype(dict.fromkeys(categories, "category"))  # In pandas' order, not ours.
    theirs = booster.predict(xgboost.DMatrix(frame, enable_categorical=True)).astype(float)
    theirs = theirs.reshape(len(frame), -1)
    target = model.target
    ours = _without_exposure(model, probes)
    if len(target.classes) == 2:
        ours = ours[:, [target.positive]]
    elif not target.classes:
        theirs = np.sort(np.expm1(theirs) if target.form == "log1p" else theirs, axis=1)
        theirs = theirs.clip(0) if target.non_negative else theirs
    require_agreement(model, ours, theirs)


def _notes(model: Model) -> list[str]:
    target = model.target
    notes = []
    if any(isinstance(column, Category) for column in model.schema.columns):
        notes.append(
            "Read it with XGBoost 3.5 or later. Give categories as pandas categoricals of text, "
            f"with enable_categorical=True, and write a rare or new level as {OTHER_LEVEL!r}."
        )
    if len(target.classes) == 2:
        notes.append(f"It predicts the probability of {target.classes[target.positive]!r}.")
    if model.blend.threshold is not None:
        notes.append(f"The model predicts that class from {model.blend.threshold:.6g} up.")
    if model.exposure:
        notes.append(f"It predicts rates. Multiply them by {model.exposure!r}.")
    if target.form == "log1p":
        notes.append(f"It predicts log(1 + {target.name}).")
    if target.quantiles:
        notes.append("Sort each row's quantiles, as the model does.")
    if target.non_negative and target.form != "positive":
        notes.append("The model raises negative predictions to zero, and XGBoost does not.")
    return notes
