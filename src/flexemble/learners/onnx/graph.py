"""A small builder for ONNX graphs whose input is, as a rule, the encoded features."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from onnx import TensorProto, compose, helper, load_from_string, numpy_helper

# Fixed, so that what we save does not depend on the version of onnx that happens to be installed.
_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
_IR_VERSION = 10


class Graph:
    """Methods take and return the names of values. An array given as an input is a constant."""

    def __init__(self, width: int | None, reserved: Collection[str] = ()) -> None:
        """Without a width it has no input yet. No value gets one of the `reserved` names."""
        self.features = "features"
        self.width = width or 0
        self._prefix = "v"
        while any(name.startswith(self._prefix) for name in reserved):
            self._prefix += "_"
        inputs = [] if width is None else [_matrix(self.features, width)]
        self.thresholds: list[tuple[np.ndarray, np.ndarray]] = []  # Trees' columns and cuts.
        self._model = helper.make_model(
            helper.make_graph([], "member", inputs, []),
            opset_imports=_OPSETS,
            ir_version=_IR_VERSION,
        )
        self._names = 0
        self._written: dict[Hashable, str] = {}

    @contextmanager
    def reading(self, features: str, width: int) -> Iterator[None]:
        """Within the block, this value stands in for the graph's input."""
        usual = self.features, self.width
        self.features, self.width = features, width
        try:
            yield
        finally:
            self.features, self.width = usual

    def once(self, key: Hashable, write: Callable[[], str]) -> str:
        """The value that `write` adds, which is added only the first time."""
        if key not in self._written:
            self._written[key] = write()
        return self._written[key]

    def op(self, kind: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        node = self._model.graph.node.add(op_type=kind, input=names, output=[self._name()])
        if kind in ("TreeEnsemble", "LabelEncoder"):
            node.domain = "ai.onnx.ml"
        for key, value in attributes.items():
            if isinstance(value, list):  # onnx's helper would inspect each of a million items.
                attribute = node.attribute.add(name=key, ints=value)
                attribute.type = attribute.INTS
            else:
                value = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(helper.make_attribute(key, value))
        return node.output[0]

    def cast(self, value: str, dtype: type) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, value: str, positions: Any) -> str:
        return self.op("Gather", value, np.asarray(positions, dtype=np.int64), axis=1)

    def join(self, *values: str) -> str:
        return values[0] if len(values) == 1 else self.op("Concat", *values, axis=1)

    def dense(self, value: str, weights: np.ndarray, bias: np.ndarray) -> str:
        return self.op("Add", self.op("MatMul", value, weights), bias.astype(weights.dtype))

    def fraction(self, value: str) -> str:
        """What each value lies above the whole number below it."""
        return self.op("Sub", value, self.op("Floor", value))

    def positions(self, value: str, among: np.ndarray) -> str:
        """Where each value stands in `among`, or the length of that if it is not there."""
        return self.op(
            "LabelEncoder",
            value,
            keys_tensor=among,
            values_tensor=np.arange(len(among)),
            default_tensor=np.array([len(among)]),
        )

    def lookups(self, tables: Mapping[int, np.ndarray]) -> list[str]:
        """For each categorical feature, its table's row for its code; the last if it is missing."""
        if not tables:
            return []
        codes = self.columns(self.features, list(tables))
        known = self.cast(
            self.op("Where", self.op("IsNaN", codes), np.float32(-1), codes), np.int64
        )
        return [
            self.op("Gather", table, self.columns(known, position), axis=0)
            for position, table in enumerate(tables.values())
        ]

    def finish(self, output: str) -> bytes:
        self._model.graph.output.append(_matrix(self.cast(output, np.float32), None))
        return self.serialised()

    def add_input(self, name: str, dtype: type) -> str:
        """A value for each row."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(object if dtype is str else dtype))
        self._model.graph.input.append(helper.make_tensor_value_info(name, kind, ["rows"]))
        return name

    def add_output(self, name: str, value: str, dtype: np.dtype, width: int | None) -> None:
        self._model.graph.node.add(op_type="Identity", input=[value], output=[name])
        shape: list[str | int] = ["rows"] if width is None else ["rows", width]
        kind = helper.np_dtype_to_tensor_dtype(dtype)
        self._model.graph.output.append(helper.make_tensor_value_info(name, kind, shape))

    def inline(self, member: bytes, inputs: str) -> str:
        """Add a member's graph, which reads as many of the inputs as it is wide."""
        other = compose.add_prefix_graph(load_from_string(member).graph, f"{self._name()}_")
        width = other.input[0].type.tensor_type.shape.dim[1].dim_value
        own = self.op("Slice", inputs, np.array([0]), np.array([width]), np.array([1]))
        self._model.graph.node.add(op_type="Identity", input=[own], output=[other.input[0].name])
        self._model.graph.node.extend(other.node)
        self._model.graph.initializer.extend(other.initializer)
        return other.output[0].name

    def sorted(self, value: str, width: int) -> str:
        """Each row in ascending order."""
        ordered = self.op("TopK", value, np.array([width]), largest=0)
        self._model.graph.node[-1].output.append(self._name())  # Its positions.
        return ordered

    def serialised(self) -> bytes:
        return self._model.SerializeToString()

    def _constant(self, value: np.ndarray | np.generic) -> str:
        tensor = numpy_helper.from_array(np.asarray(value), self._name())
        self._model.graph.initializer.append(tensor)
        return tensor.name

    def _name(self) -> str:
        self._names += 1
        return f"{self._prefix}{self._names}"


def _matrix(name: str, width: int | None) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])
