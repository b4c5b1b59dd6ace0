"""A whole model as one ONNX graph, from raw columns to the prediction."""

from functools import partial

import numpy as np
import pandas as pd

from ..errors import UserError
from ..learners.onnx.graph import Graph
from ..runtime.blend import PROBABILITY_FLOOR
from ..runtime.encoding.columns import Category, Date, Number
from ..runtime.encoding.frames import quoted
from ..runtime.member import Member
from ..runtime.model import Model
from ..runtime.onnx_runtime import start_session
from ..runtime.questions import PREDICTION_ONLY
from ..runtime.reference import STAND_INS, Screen
from .probes import probe_rows, require_agreement
from .raw_columns import write_inputs


def export_onnx(model: Model) -> tuple[bytes, list[str]]:
    """The file, and notes on it."""
    names = [column.name for column in model.schema.columns]
    graph = Graph(None, reserved=names)
    inputs = write_inputs(graph, model.schema)
    if model.reference:
        outputs = _screened_outputs(graph, model, inputs)
    else:
        outputs = _outputs(graph, model, inputs)
    outputs = _times_exposure(graph, model, inputs, outputs)
    for name, (value, dtype) in _results(graph, model, outputs).items():
        while name in names:
            name += "_"
        graph.add_output(name, value, dtype, model.target.width if value is outputs else None)
    content = graph.serialised()
    _check(model, content)
    notes = []
    if with_parts := [vocabulary.column for vocabulary in model.schema.vocabularies]:
        notes.append(
            f"For a level of {quoted(with_parts)} that it does not know, the model still reads the "
            "words in it. The file does not, so it predicts such rows differently."
        )
    return content, notes


def _screened_outputs(graph: Graph, model: Model, inputs: str) -> str:
    """As `Screen` and `Model` do it: rows with unknown cells get the mean over the stand-ins."""
    screen: Screen = model.screen
    width = len(model.schema.input_columns)
    is_below = graph.op("Less", inputs, screen.low)
    is_above = graph.op("Greater", inputs, screen.high)
    is_outside = graph.op("Or", is_below, is_above)
    is_unknown = graph.op(
        "Or",
        graph.op("And", graph.op("IsNaN", inputs), screen.missing_is_unknown),
        graph.op("And", is_outside, screen.is_category & screen.rare_is_unknown),
    )
    for is_past, bound in ((is_below, screen.low), (is_above, screen.high)):
        inputs = graph.op("Where", graph.op("And", is_past, ~screen.is_category), bound, inputs)

    by_row = graph.op("ReduceMax", graph.cast(is_unknown, np.float32), np.array([1]), keepdims=0)
    rows = graph.op("Squeeze", graph.op("NonZero", by_row), np.array([0]))
    variants = graph.op(
        "Where",
        graph.op("Gather", is_unknown, rows),
        screen.stand_ins[:, None, :],
        graph.op("Gather", inputs, rows),
    )
    inputs = graph.op("Where", is_unknown, screen.stand_ins[0], inputs)
    # All go through the members together, so that those are in the file only once.
    together = graph.op(
        "Concat", inputs, graph.op("Reshape", variants, np.array([-1, width])), axis=0
    )
    outputs = _outputs(graph, model, together)
    count = graph.op("Shape", inputs, end=1)
    usual = graph.op("Slice", outputs, np.array([0]), count)
    by_stand_in = graph.op("Slice", outputs, count, np.array([np.iinfo(np.int64).max]))
    shape = graph.op(
        "Concat",
        np.array([STAND_INS]),
        graph.op("Shape", rows),
        np.array([model.target.width]),
        axis=0,
    )
    by_stand_in = graph.op("Reshape", by_stand_in, shape, allowzero=1)
    sums = graph.op("ReduceSum", by_stand_in, np.array([0]), keepdims=0)
    means = graph.op("Div", sums, np.float64(STAND_INS))
    return graph.op("ScatterND", usual, graph.op("Unsqueeze", rows, np.array([1])), means)


def _outputs(graph: Graph, model: Model, inputs: str) -> str:
    """As `Blend.apply` and `Target.restore` do it, in float64."""
    blend, target = model.blend, model.target
    weighted = []
    for member, weight in zip(model.members, blend.weights, strict=True):
        if not isinstance(member, Member):
            raise UserError("This model has a member that cannot be saved without pickle.")
        features = inputs
        if (extractor := member.extractor) is not None:
            features = graph.once(extractor, partial(graph.inline, extractor, inputs))
        outputs = graph.cast(graph.inline(member.graph, features), np.float64)
        weighted.append(graph.op("Mul", outputs, np.float64(weight)))
    values = graph.op("Sum", np.float64(blend.intercept), *weighted)
    if target.classes:
        values = graph.op("Max", values, np.float64(PROBABILITY_FLOOR))
        values = graph.op("Pow", values, np.float64(1 / blend.temperature))
        return graph.op("Div", values, graph.op("ReduceSum", values, np.array([1])))
    if blend.shifts:
        values = graph.sorted(graph.op("Add", values, np.array(blend.shifts)), len(blend.shifts))
    values = graph.op(
        "Add", graph.op("Mul", values, np.float64(target.scale)), np.float64(target.offset)
    )
    if target.form == "log1p":
        values = graph.op("Sub", graph.op("Exp", values), np.float64(1))
    if target.non_negative:
        values = graph.op("Max", values, np.float64(target.floor))
    return values


def _times_exposure(graph: Graph, model: Model, inputs: str, rates: str) -> str:
    """A graph cannot refuse a row, so one with a missing or negative exposure gets NaN."""
    if (feature := model.target.exposure) is None:
        return rates
    column = model.schema.column_of(feature)
    assert isinstance(column, Number)
    exposures = graph.cast(graph.columns(inputs, [feature]), np.float64)
    exposures = graph.op("Mul", exposures, np.float64(column.scale))
    exposures = graph.op("Add", exposures, np.float64(column.offset))
    is_negative = graph.op("Less", exposures, np.float64(0))
    return graph.op("Mul", rates, graph.op("Where", is_negative, np.float64(np.nan), exposures))


def _results(graph: Graph, model: Model, outputs: str) -> dict[str, tuple[str, np.dtype]]:
    target = model.target
    floats = np.dtype(np.float64)
    if not target.classes:
        central = target.central(np.arange(target.width))[0]
        results = {"prediction": (graph.columns(outputs, central), floats)}
        return results | ({"quantiles": (outputs, floats)} if target.quantiles else {})
    if (threshold := model.blend.threshold) is None:
        chosen = graph.op("ArgMax", outputs, axis=1, keepdims=0)
    else:
        is_positive = graph.op(
            "GreaterOrEqual", graph.columns(outputs, target.positive), np.float64(threshold)
        )
        chosen = graph.cast(
            is_positive if target.positive else graph.op("Not", is_positive), np.int64
        )
    labels = model.classes_.astype(object) if model.classes_.dtype.kind == "U" else model.classes_
    return {
        "prediction": (graph.op("Gather", labels, chosen), labels.dtype),
        "probabilities": (outputs, floats),
    }


def _check(model: Model, content: bytes) -> None:
    probes = probe_rows(model, with_unfamiliar=True)
    feeds = {}
    for column in model.schema.columns:
        cells = probes[column.name]
        if isinstance(column, Category):
            feeds[column.name] = cells.fillna("").to_numpy(object)
        elif isinstance(column, Date):
            if cells.dtype.kind == "M" and "Z" in column.example:
                probes[column.name] = cells = cells.dt.tz_localize("UTC")
            feeds[column.name] = column.seconds(pd.Series(cells))
        else:
            feeds[column.name] = cells.to_numpy(float)
    results = start_session(content).run(None, feeds)
    ours = model.outputs(model.inputs(probes))
    theirs = results[-1].reshape(len(probes), -1)
    require_agreement(model, ours, theirs)
    if model.target.classes:
        labels = model.as_answer(theirs, PREDICTION_ONLY)[0].values
        require_agreement(model, np.ones(len(labels)), (results[0] == labels).astype(float))
