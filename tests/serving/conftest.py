"""Small hand-made models over every kind of column, and real servers on loopback."""

import time

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from flexemble.runtime.blend import Blend
from flexemble.runtime.encoding import Schema, Target
from flexemble.runtime.encoding.columns import Boolean, Category, Date, Number, Text
from flexemble.runtime.interval import Interval
from flexemble.runtime.member import Member
from flexemble.runtime.model import Model

SCHEMA = Schema(
    (
        Number("rooms", offset=3, scale=2.0, typical=3.0),
        Category("zip", levels=("007", "7", "Oslo", "=1+1")),
        Boolean("garden"),
        Date("sold on", origin=1.7e9, parts=("month", "weekday")),
        Text("notes", words=("cosy",)),
    )
)


def dense_member(width, seed):
    """A layer over the features, with zero for missing ones. Several outputs are probabilities."""
    features = len(SCHEMA.feature_names)
    weights = np.random.default_rng(seed).normal(size=(features, width)).astype(np.float32)
    nodes = [
        helper.make_node("IsNaN", ["features"], ["missing"]),
        helper.make_node("Where", ["missing", "zero", "features"], ["filled"]),
        helper.make_node("Softsign", ["filled"], ["bounded"]),
        helper.make_node("MatMul", ["bounded", "weights"], ["sums"]),
        helper.make_node("Softmax" if width > 1 else "Identity", ["sums"], ["output"]),
    ]
    graph = helper.make_graph(
        nodes,
        "dense",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [None, features])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, [None, width])],
        [
            numpy_helper.from_array(weights, "weights"),
            numpy_helper.from_array(np.zeros((), np.float32), "zero"),
        ],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    return Member(model.SerializeToString())


@pytest.fixture(scope="session")
def regressor():
    members = [dense_member(1, 0), dense_member(1, 1)]
    interval = Interval(None, (0.5, 0.9, 0.95), (0.1, 0.4, 0.6))
    return Model(
        SCHEMA, Target("price", offset=100, scale=10), members, Blend((0.7, 0.3)), interval
    )


@pytest.fixture(scope="session")
def classifier():
    target = Target("grade", classes=("fair", "good", "très bon"))
    return Model(SCHEMA, target, [dense_member(3, 2)], Blend())


@pytest.fixture(scope="session")
def saved(tmp_path_factory, regressor, classifier):
    """A folder that holds the regressor in `houses` and the classifier in `Grades`."""
    folder = tmp_path_factory.mktemp("models")
    regressor.save(folder / "houses")
    classifier.save(folder / "Grades")
    return folder


@pytest.fixture
def rows():
    names = [column.name for column in SCHEMA.columns]
    cells = [
        (3, "007", True, "2024-02-29", "a cosy flat"),
        (4.5, "7", False, "2023-12-31T23:00:00", 'says "hi", twice\n[[{'),
        (None, None, None, None, None),
        (-1e30, "never seen", True, "1901-01-01", "日本語"),
    ]
    return [dict(zip(names, row, strict=True)) for row in cells]


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    return wait
