"""From a model and a table to an evaluation, logged beside that version."""

from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from ..options.table import ReadOptions
from ..problem.objective import undefined_for
from ..runtime.model import Model
from ..tables.sources import is_path
from ..tracking import download, resolve
from .drift import ColumnDrift, prediction_drift
from .evaluation import Evaluation
from .reading import Pass, read_once
from .scores import calibration_table, metrics_for, score_table, segment_table

WORSE_SHARE = 0.1  # Of the training loss.
WORSE_ERRORS = 2.5


def evaluate(
    model: str | Path | Model, data: Any, by: str | None = None, log: bool = True, **reading: Any
) -> Evaluation:
    """Score a model on a later table, and see how far that has moved from training.

    Parameters
    ----------
    model : str, Path or Model
        Anything that `flexemble.load` takes, or a loaded model.
    data : path or data frame
        With the target's column or without it. A file is read a part at a time.
    by : str, optional
        A column to split the scores by.
    log : bool, default True
        Whether to log a run linked to the version, if the model is a registered one.
    **reading
        How a file is laid out, such as `separator` or `sheet`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> flexemble.evaluate("houses", "march.csv").drifted
    ['area']
    """
    options = ReadOptions.parse(**reading)
    if isinstance(model, Model):
        return _evaluation("The model", model, read_once(model, data, by, options), by)
    resolved = resolve(model)
    with TemporaryDirectory() as folder:
        loaded = Model.load(download(resolved, folder))
    name = resolved.name if resolved.version is None else f"{resolved.name}/{resolved.version}"
    evaluation = _evaluation(name, loaded, read_once(loaded, data, by, options), by)
    if not log or resolved.version is None:
        return evaluation
    from ..tracking.evaluations import log_evaluation

    source = Path(data).name if is_path(data) else "frame"
    tables = {
        name: getattr(evaluation, name) for name in ("scores", "calibration", "segments", "drift")
    }
    run_id = log_evaluation(resolved, source, _figures(evaluation), tables, evaluation.drifted)
    return replace(evaluation, run_id=run_id)


def _evaluation(name: str, model: Model, read: Pass, by: str | None) -> Evaluation:
    sample = read.sample
    metric = metrics_for(model)[0].name
    is_undefined, wanted = undefined_for(metric, sample.y)
    is_known = ~np.isnan(sample.y) & ~is_undefined
    y = sample.y[is_known].astype(int if model.target.classes else float)
    outputs = sample.outputs[is_known]
    scores = calibration = segments = pd.DataFrame()
    notes = []
    if is_undefined.any():
        notes.append(
            f"{is_undefined.sum():,} row(s) are not scored, as {metric} needs values {wanted}."
        )
    if len(y):
        scores = score_table(model, y, outputs)
        calibration = calibration_table(model, y, outputs)
        if by:
            segments = segment_table(model, y, outputs, sample.segments[is_known])
    else:
        notes.append(f"No row has a value of {model.target.name!r}, so there are no scores.")
    if len(y) and len(sample.y) < read.rows:
        notes.append(f"The scores are from a random {len(y):,} of the rows.")
    drifts = read.counter.drifts(read.inputs) if read.counter else []
    if read.counter is None:
        notes.append("This model has no summary to see drift from. Refit it, or train it again.")
    elif not drifts:
        notes.append("No column has moved from training.")
    return Evaluation(
        model=name,
        rows=read.rows,
        scored_rows=len(y),
        scores=scores,
        is_worse=bool(len(y)) and _is_worse(model, scores.iloc[0]),
        coverage=read.coverage,
        calibration=calibration,
        segments=segments,
        drift=pd.DataFrame(map(vars, drifts), columns=[each.name for each in fields(ColumnDrift)]),
        prediction_drift=prediction_drift(model, sample.outputs),
        sees_drift=read.counter is not None,
        notes=tuple(notes),
    )


def _is_worse(model: Model, first: pd.Series) -> bool:
    if model.record is None or pd.isna(first.training_score):
        return False
    metric = metrics_for(model)[0]
    then, now = metric.as_loss(first.training_score), metric.as_loss(first.score)
    error = np.hypot(first.standard_error, model.record.standard_error)
    return bool(now - then > max(WORSE_SHARE * then, WORSE_ERRORS * error))


def _figures(evaluation: Evaluation) -> dict[str, float | None]:
    scores = {row.metric: row.score for row in evaluation.scores.itertuples()}
    return scores | {
        "interval_coverage": evaluation.coverage,
        "drifted_columns": len(evaluation.drifted),
        "rows": evaluation.rows,
    }
