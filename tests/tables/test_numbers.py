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


LENGTHS = st.timedeltas(dt.timedelta(days=-400), dt.timedelta(days=400))
SPELLINGS = {
    "objects": lambda length: length,
    "pandas": lambda length: str(pd.Timedelta(length)),
    "python": str,
    "iso": lambda length: pd.Timedelta(length).isoformat(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=25)
@given(st.lists(LENGTHS, min_size=1, max_size=8))
def test_durations_are_seconds_however_they_are_written(spelling, lengths):
    lengths = [*lengths, dt.timedelta(hours=30), dt.timedelta(hours=6)]
    typed = pd.DataFrame({"x": pd.to_timedelta([*lengths, None])})
    written = pd.DataFrame({"x": [*map(SPELLINGS[spelling], lengths), None]}, dtype=object)
    seconds = np.float32([*(length.total_seconds() for length in lengths), np.nan])
    for trained in (typed, written):
        encoder = Encoder(infer_schema(trained))
        for asked in (typed, written):
            np.testing.assert_array_equal(encoder.encode(asked)[:, 0], seconds)


def test_whole_days_mean_the_same_in_a_frame_and_in_its_csv(load, saved):
    frame = pd.DataFrame({"x": pd.to_timedelta(range(30), "D"), "y": np.arange(30) / 7})
    path = saved(frame.to_csv(index=False))
    for table in (load(frame, "y"), load(path, "y")):
        ((rows, _),) = read_batches(path, table.schema)
        for asked in (frame, rows):
            np.testing.assert_array_equal(Encoder(table.schema).encode(asked), table.features)
    assert feature(table.schema, "1 days 12:00:00") == 1.5


def test_a_duration_can_be_the_target(load, saved):
    frame = pd.DataFrame({"x": range(30), "y": pd.to_timedelta(range(30), "h")})
    assert load(saved(frame.to_csv(index=False)), "y").y[:2].tolist() == [0, 3600]


def test_times_of_day_are_not_durations():
    times = infer_schema(pd.DataFrame({"x": ["08:15:00", "17:40:00", "24:00:00"]}))
    assert times.columns[0].kind == "date"
    lengths = infer_schema(pd.DataFrame({"x": ["08:15:00", "17:40:00", "26:00:00"]}))
    assert feature(lengths, "26:00:00") == 26 * 3600
