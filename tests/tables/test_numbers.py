"""Columns of numbers: stray text, counts that are named like ids, and durations."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flexemble.errors import UserError
from flexemble.runtime.encoding import Encoder, Schema
from flexemble.tables import infer_schema, read_batches


def feature(schema, cell):
    return Encoder(schema).encode([{"x": cell}])[0, 0]


def test_only_the_stray_text_that_training_had_is_missing():
    cells = [str(n) for n in range(100)]
    saved = json.dumps(infer_schema(pd.DataFrame({"x": [*cells, "ask Ada"]})).to_dict())
    assert "ada" not in saved.lower()
    schema = Schema.from_dict(json.loads(saved))
    assert np.isnan(feature(schema, " Ask Ada"))
    assert feature(schema, "150") == 150
    with pytest.raises(UserError, match="'150 m2' is not a number"):
        feature(schema, "150 m2")


def test_a_lenient_column_of_format_1_still_takes_any_text():
    column = {"kind": "number", "name": "x", "lenient": True}
    assert np.isnan(feature(Schema.from_dict({"format": 1, "columns": [column]}), "150 m2"))


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("number", ["n_order_id", "nOrderId", "num_order_id", "count(order_id)", "id_count"]),
        ("number", ["number of order id", "orders_per_id", "nunique_user_id"]),
        ("category", ["order_id", "id_number", "num_id", "unique_id", "account_id", "country_id"]),
    ],
)
def test_a_count_is_no_id_though_it_is_named_after_one(kind, names):
    frame = pd.DataFrame(dict.fromkeys(names, np.arange(120) % 30))
    kinds = {column.name: column.kind for column in infer_schema(frame).columns}
    assert kinds == dict.fromkeys(names, kind)
