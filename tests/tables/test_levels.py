"""Which cells are one level or label, and which are not."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flexemble.errors import UserError
from flexemble.runtime.encoding import Encoder, Schema
from flexemble.tables import infer_schema, load_test_table, read_batches


def fitted(cells, name="x"):
    """The schema of one column, after being saved and loaded."""
    schema = infer_schema(pd.DataFrame({name: cells}))
    return Schema.from_dict(json.loads(json.dumps(schema.to_dict())))


def codes(schema, cells):
    """The first feature of each cell, with None for NaN. Records and long frames must agree."""
    name, encoder = schema.columns[0].name, Encoder(schema)
    features = encoder.encode([{name: cell} for cell in cells])
    frame = pd.DataFrame({name: cells * 201}, dtype=object)
    np.testing.assert_array_equal(encoder.encode(frame)[: len(cells)], features)
    return [None if np.isnan(code) else code for code in features[:, 0]]


def test_a_rare_or_unseen_level_has_a_code_of_its_own():
    schema = fitted(["north"] * 60 + ["south"] * 40 + [f"hut {n}" for n in range(25)] + [None])
    assert schema.feature_levels == (3,)
    assert codes(schema, ["north", "south", "hut 3", "harbour", None, ""]) == [
        0,
        1,
        2,
        2,
        None,
        None,
    ]


def test_in_format_1_an_unseen_level_is_missing():
    column = {"kind": "category", "name": "x", "levels": ["north", "None", "4.1"]}
    schema = Schema.from_dict({"format": 1, "columns": [column]})
    assert schema.feature_levels == (3,)
    assert codes(schema, ["harbour", None, "NA", "None", "4.10"]) == [None, None, None, 1, 2]
