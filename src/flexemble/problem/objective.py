"""From a table and a metric to the rows that members learn, on which a simpler metric agrees.

With an exposure they learn rates, under RMSLE logarithms, and under MAPE they weigh small targets
more. The score comes out as the user's metric would give it on the table's own values.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import UserError
from ..runtime.encoding import Target
from ..runtime.encoding.frames import locate, row_number
from ..tables import TrainingTable
from .amounts import Deviance
from .function_metric import on_standardised
from .metrics import METRICS, Metric
from .rows import Rows
from .term_columns import term_columns

_DIRECTIONS = {"increasing": 1, "decreasing": -1}


def table_rows(table: TrainingTable, metric: Metric) -> Rows:
    exposures = _exposures(table)
    target = _target(table, metric, exposures)
    features = table.features
    y = table.y
    if exposures is not None:
        y = y / exposures
        features = features.copy()
        features[:, target.exposure] = 0  # It multiplies the prediction, and no member sees it.
    weights = _user_weights(table) * _loss_weights(table, metric)
    return Rows(
        features=features,
        y=y if target.classes else target.standardise(y),
        weights=weights / weights.mean(),
        levels=table.schema.feature_levels,
        target=target,
        loss=metric.training_loss,
        feature_names=table.schema.feature_names,
        terms=table.terms,
        term_columns=term_columns(table.schema),
        exposures=exposures,
    )


def metric_on_rows(table: TrainingTable, metric: Metric, rows: Rows, scored: np.ndarray) -> Metric:
    """The metric as it is computed on `rows`, of which these positions are scored."""
    if metric.function:
        return on_standardised(metric, rows.target)
    if metric.name in ("rmsle", "mape"):
        simpler = METRICS[metric.training_loss.metric_name]
        metric = replace(metric, formula=simpler.formula, units=simpler.units)
    weights = _user_weights(table)[scored]
    return replace(metric, factor=np.average(_loss_weights(table, metric)[scored], weights=weights))


def undefined_for(metric_name: str, y: np.ndarray) -> tuple[np.ndarray, str]:
    """Which values the metric cannot score, and in words which it can."""
    if metric_name in ("poisson", "tweedie", "rmsle"):
        return y < 0, "from 0 up"
    if metric_name == "gamma":
        return y <= 0, "above 0; tweedie takes zeros"
    if metric_name == "mape":
        return y == 0, "other than 0"
    return np.zeros(len(y), bool), ""


def check_targets(table: TrainingTable, metric: Metric) -> None:
    y = table.y
    is_bad, wanted = undefined_for(metric.name, y)
    if is_bad.any():
        first = int(is_bad.argmax())
        row = row_number(table.frame, first) if len(table.frame) else first
        raise UserError(
            f"Row {row + 1}, column {table.target.name!r}: {y[first]:g} cannot be scored by "
            f"{metric.name}, which needs values {wanted}. There are {is_bad.sum():,} such row(s)."
        )


def constrained_columns(table: TrainingTable, monotone: Mapping[str, str]) -> dict[str, str]:
    """By the columns' own names. Raises UserError for one that has no direction."""
    if monotone and len(table.target.classes) > 2:
        raise UserError("monotone needs a number or two classes to predict, not several classes.")
    columns = table.schema.columns
    found = locate(monotone, [column.name for column in columns], "monotone: the model")
    for position in found:
        column = columns[position]
        if column.kind not in ("number", "boolean"):
            raise UserError(
                f"monotone: {column.name!r} is a {column.kind}, whose values have no order here. "
                "Only numbers and booleans can be constrained."
            )
        if table.schema.feature_columns.index(column.name) == table.target.exposure:
            raise UserError(f"monotone: {column.name!r} is the exposure, which always increases.")
    names = [columns[position].name for position in found]
    return dict(zip(names, monotone.values(), strict=True))


def feature_directions(table: TrainingTable, constrained: Mapping[str, str]) -> tuple[int, ...]:
    """For each feature, the sign of its effect on the last output, or 0. Empty if all are free."""
    sign = -1 if table.target.classes and table.target.positive == 0 else 1
    directions = [constrained.get(name, "") for name in table.schema.feature_columns]
    return tuple(sign * _DIRECTIONS.get(each, 0) for each in directions) if constrained else ()


def _exposures(table: TrainingTable) -> np.ndarray | None:
    feature = table.target.exposure
    return None if feature is None else table.schema.numbers(table.features, feature)


def _user_weights(table: TrainingTable) -> np.ndarray:
    return np.ones(len(table.y)) if table.weights is None else table.weights


def _loss_weights(table: TrainingTable, metric: Metric) -> np.ndarray:
    loss = metric.training_loss
    if isinstance(loss, Deviance) and (exposures := _exposures(table)) is not None:
        return exposures ** (2 - loss.power)  # Then a rate's deviance is that of its total.
    return 1 / np.abs(table.y) if metric.name == "mape" else np.ones(len(table.y))


def _target(table: TrainingTable, metric: Metric, exposures: np.ndarray | None) -> Target:
    target = replace(table.target, quantiles=metric.training_loss.quantiles)
    if isinstance(metric.training_loss, Deviance):
        weights = _user_weights(table)
        exposure = weights.sum() if exposures is None else weights @ exposures
        rate = float(weights @ table.y / exposure)
        return replace(target, form="positive", offset=0.0, scale=rate or 1.0)
    if metric.name == "rmsle":
        logs = np.log1p(table.y)
        return replace(
            target, form="log1p", offset=float(logs.mean()), scale=float(logs.std() or 1)
        )
    return target
