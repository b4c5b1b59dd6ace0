"""The encoder as ONNX: from an input for each of the user's columns to what members take."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UserError
from ..learners.onnx.graph import Graph
from ..runtime.encoding import Column, Schema
from ..runtime.encoding.cells import MISSING
from ..runtime.encoding.columns import Category, Date, Number, Text
from ..runtime.encoding.columns.number import LARGEST_FEATURE
from ..runtime.encoding.dates import calendar
from ..runtime.encoding.frames import quoted
from ..runtime.encoding.terms import TermSlots
from .probes import UNSEEN_LEVEL


def write_inputs(graph: Graph, schema: Schema) -> str:
    """Float32, (rows, inputs). Raises UserError if a column cannot be expressed."""
    if texts := [column.name for column in schema.columns if isinstance(column, Text)]:
        raise UserError(
            f"ONNX cannot split text into words as the model does, so {quoted(texts)} cannot be "
            "exported. Train with --drop for such columns, or serve the model."
        )
    parts = []
    positions = {}
    for column in schema.columns:
        cells = graph.add_input(column.name, str if isinstance(column, Category) else np.float64)
        cells = graph.op("Unsqueeze", cells, np.array([1]))
        if isinstance(column, Category):
            positions[column.name] = graph.positions(cells, np.array(_known_cells(column), object))
            parts.append(_looked_up(graph, positions[column.name], column, column))
        else:
            parts.append(graph.cast(_number_features(graph, column, cells), np.float32))
    by_name = {column.name: column for column in schema.columns}
    for vocabulary in schema.vocabularies:
        column = by_name[vocabulary.column]
        assert isinstance(column, Category)
        parts.append(
            _looked_up(graph, positions[column.name], column, TermSlots(column, vocabulary))
        )
    return graph.join(*parts)


def _known_cells(column: Category) -> list[str]:
    return list(dict.fromkeys([*column.levels, "", *column.missing, *sorted(MISSING)]))


def _looked_up(graph: Graph, positions: str, column: Category, encoder: Column | TermSlots) -> str:
    """The encoder's own result for each known cell, and last for any other."""
    table = np.array([encoder.encode(cell) for cell in [*_known_cells(column), UNSEEN_LEVEL]])
    return graph.op(
        "Gather", table.astype(np.float32), graph.op("Squeeze", positions, np.array([1]))
    )


def _number_features(graph: Graph, column: Column, cells: str) -> str:
    if isinstance(column, Date):
        parts = calendar(_Value(graph, cells), column.origin)
        return graph.join(*(parts[part].name for part in column.parts))
    if not isinstance(column, Number):
        return cells
    values = ((_Value(graph, cells) - column.offset) / column.scale).name
    features = graph.op("Clip", values, np.float64(-LARGEST_FEATURE), np.float64(LARGEST_FEATURE))
    is_known = graph.op("Less", graph.op("Abs", cells), np.float64(np.inf))
    for marker in column.marked_numbers:
        is_other = graph.op("Not", graph.op("Equal", cells, np.float64(marker)))
        is_known = graph.op("And", is_known, is_other)
    return graph.op("Where", is_known, graph.cast(features, np.float32), np.float32(np.nan))


@dataclass(frozen=True)
class _Value:
    """Writes down the arithmetic that is done to it, so that the calendar exists only once."""

    graph: Graph
    name: str

    def _with(self, operation: str, other: Any) -> _Value:
        operand = other.name if isinstance(other, _Value) else np.float64(other)
        return _Value(self.graph, self.graph.op(operation, self.name, operand))

    def __add__(self, other: Any) -> _Value:
        return self._with("Add", other)

    def __sub__(self, other: Any) -> _Value:
        return self._with("Sub", other)

    def __mul__(self, other: Any) -> _Value:
        return self._with("Mul", other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> _Value:
        return self._with("Div", other)

    def __floordiv__(self, other: Any) -> _Value:
        return _Value(self.graph, self.graph.op("Floor", (self / other).name))

    def __mod__(self, other: Any) -> _Value:
        return self - self // other * other

    def __ge__(self, other: Any) -> _Value:
        is_at_least = self._with("GreaterOrEqual", other).name
        return _Value(self.graph, self.graph.cast(is_at_least, np.float64))
