"""A model's answer, and the two shapes in which interfaces hand it on: fields, or a table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import UserError
from .reference import Counts

_WHAT = {
    "unseen_level": "a level that the model does not know",
    "new_null": "no value, which training never had",
    "far_out": "a value far outside the training range",
}
_MOST_NAMED = 10  # In one message.


class Output(NamedTuple):
    field: str  # Its name in a JSON reply.
    column: str  # Its name in a table, or the start of its columns' names.
    values: np.ndarray  # (rows,), or (rows, labels).
    labels: tuple[Any, ...] = ()
    labels_field: str = ""  # Under which a JSON reply lists the labels.


@dataclass(frozen=True, slots=True)
class Answer:
    outputs: list[Output]  # The prediction first.
    unfamiliar: Counts | None = None

    def __getitem__(self, field: str) -> np.ndarray:
        return next(output.values for output in self.outputs if output.field == field)

    def as_columns(self) -> dict[str, np.ndarray]:
        columns: dict[str, np.ndarray] = {}
        for output in self.outputs:
            if output.labels:
                names = [f"{output.column}_{label}" for label in output.labels]
                columns.update(zip(names, output.values.T, strict=True))
            else:
                columns[output.column] = output.values
        return columns

    def as_fields(self) -> dict[str, Any]:
        """JSON values, with an array for each output."""
        fields: dict[str, Any] = {}
        for output in self.outputs:
            fields[output.field] = output.values.tolist()
            if output.labels_field:
                fields[output.labels_field] = output.labels
        return fields

    def as_records(self) -> list[Any]:
        """JSON values, one for each row: its prediction, or a record if there is more."""
        columns = {name: values.tolist() for name, values in self.as_columns().items()}
        if len(columns) == 1:
            return columns["prediction"]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def warnings(self) -> list[dict[str, Any]]:
        return describe_unfamiliar(self.unfamiliar, len(self.outputs[0].values))


def describe_unfamiliar(counts: Counts | None, rows: int) -> list[dict[str, Any]]:
    """The most widespread first, so a column that is wholly unseen or empty leads."""
    described = []
    for (column, kind), count in sorted((counts or {}).items(), key=lambda c: (-c[1], c[0])):
        where = "every row" if count == rows else f"{count:,} of {rows:,} rows"
        message = f"In {where}, {column!r} has {_WHAT[kind]}."
        described.append({"column": column, "kind": kind, "rows": count, "message": message})
    return described


def as_sentences(described: list[dict[str, Any]]) -> str:
    sentences = [each["message"] for each in described[:_MOST_NAMED]]
    if len(described) > _MOST_NAMED:
        sentences.append(f"There are {len(described) - _MOST_NAMED:,} more such findings.")
    return " ".join(sentences)


def reasons(columns: list[str], contributions: np.ndarray, count: int) -> list[Output]:
    """Each row's largest contributions, and the rest as one. The base comes before them all."""
    if count < 0:
        raise UserError(f"explain must be a number of columns, such as 3, not {count}.")
    base, own = contributions[:, 0], contributions[:, 1:]
    order = np.argsort(-np.abs(own), axis=1, kind="stable")[:, : min(count, len(columns))]
    largest = np.take_along_axis(own, order, axis=1)
    ranks = tuple(range(1, order.shape[1] + 1))
    return [
        Output("base", "base", base),
        Output("reasons", "reason", np.array(columns, object)[order], ranks),
        Output("contributions", "contribution", largest, ranks),
        Output("rest", "rest", own.sum(axis=1) - largest.sum(axis=1)),
    ]
