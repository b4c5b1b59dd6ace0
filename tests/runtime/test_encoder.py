import datetime as dt
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flexemble.errors import UserError
from flexemble.runtime.encoding import Encoder, Schema, encoder
from flexemble.runtime.encoding.columns import Boolean, Category, Date, Number, Text
from flexemble.tables import read_batches

PARTS = ("days", "month", "day", "weekday", "day_of_year", "hour")
SCHEMA = Schema(
    (
        Number("size"),
        Number("stamp", missing=("-200",), offset=1.7e9, scale=1e-3),
        Number("serial", offset=2**60),
        Category("city", levels=("Oslo", "3", "007", "true", "2.5")),
        Boolean("lift"),
        Date("seen", origin=1.6e9, parts=PARTS),
        Text("note", words=("late", "café")),
    )
)
ENCODER = Encoder(SCHEMA)
EXAMPLE = {column.name: column.example for column in SCHEMA.columns}
CELLS = {
    "size": st.floats(),
    "stamp": st.integers(-(2**62), 2**62) | st.just(-200),
    "serial": st.integers(2**60 - 9, 2**60 + 9),
    "city": st.sampled_from(["Oslo", " OSLO", "3", "3.0", "007", "7", "TRUE", "2.50", "?", "Rome"]),
    "lift": st.booleans(),
    "seen": st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2200, 1, 1)),
    "note": st.lists(st.sampled_from(["late", "Café", '"', ",", " ", "\n", "x"])).map("".join),
}
RECORD = st.fixed_dictionaries({name: cells | st.none() for name, cells in CELLS.items()})


def same(left, right):
    assert left.dtype == np.float32
    assert left.flags.c_contiguous
    np.testing.assert_array_equal(left, right)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(RECORD, min_size=1, max_size=6), st.sampled_from([1, encoder.FEW_ROWS + 1]))
def test_records_frames_and_files_give_the_same_features(tmp_path_factory, records, copies):
    records = [{**record, "extra": "x"} for record in records] * copies
    expected = ENCODER.encode(records)
    assert not np.isinf(expected).any()
    table = pa.Table.from_pylist(records)
    objects = pd.DataFrame(records, dtype=object)
    typed = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    arrow_backed = table.to_pandas(types_mapper=pd.ArrowDtype)
    for frame in (table, pl.from_arrow(table), objects, typed.iloc[:, ::-1], arrow_backed):
        same(ENCODER.encode(frame), expected)

    folder = tmp_path_factory.mktemp("files")
    objects.to_csv(folder / "t.csv", index=False)
    typed.to_csv(folder / "t.tsv", index=False, sep="\t")
    typed.to_parquet(folder / "t.parquet")
    (folder / "t.jsonl").write_text("\n".join(json.dumps(r, default=str) for r in records))
    for path in folder.iterdir():
        same(np.vstack([ENCODER.encode(b) for b, _ in read_batches(path, SCHEMA)]), expected)


SPELLINGS = ["", " 7 ", "1e3", "-0", "1_0", "inf", "NaN", "?", "1,234.5", "٣", "9007199254740993"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from(SPELLINGS) | st.floats().map(str), min_size=1, max_size=3)
    | st.lists(st.floats() | st.integers() | st.none() | st.booleans(), min_size=1, max_size=3),
    st.sampled_from([{}, {"thousands": ".", "decimal": ","}, {"offset": 2**52, "missing": ("7",)}]),
)
def test_many_cells_at_once_are_read_as_each_is_alone(cells, settings):
    one_column = Encoder(Schema((Number("x", **settings),)))
    many = encoder.Grid(["other", "x"], [(0, cell) for cell in cells] * 300)
    try:
        expected = one_column.encode([{"x": cell} for cell in cells])
    except UserError as error:
        with pytest.raises(UserError) as raised:
            one_column.encode(many)
        assert str(raised.value) == str(error)
    else:
        same(one_column.encode(many), np.tile(expected, (300, 1)))


def test_a_code_that_lost_its_zeros_finds_its_level_unless_there_are_two():
    zips = Encoder(Schema((Category("zip", levels=("02134", "007", "7", "000", "501")),)))
    cells = [2134, 2134.0, "2134", 7, "007", "07", 0, "00501", 21340]
    expected = np.float32([0, 0, 0, 2, 1, np.nan, 3, 4, np.nan])[:, None]
    same(zips.encode([{"zip": cell} for cell in cells]), expected)
    same(zips.encode(pd.DataFrame({"zip": [2134] * 300})), np.zeros((300, 1)))


def test_the_features_are_the_expected_ones():
    record = {
        "size": "1e400",
        "stamp": 1_700_000_000.25,
        "serial": 2**60 + 1,
        "city": 3.0,
        "lift": "no",
        "seen": "2020-09-14T12:26:40Z",
        "note": "Too LATE!",
    }
    date = [1, 9, 14, 0, 257, 12 + 26 / 60 + 40 / 3600]
    same(ENCODER.encode([record]), np.float32([[np.nan, 250, 1, 1, 0, *date, 9, 2, 1, 0]]))
    assert SCHEMA.feature_levels == (0, 0, 0, 5, *[0] * 11)
    assert SCHEMA.feature_columns[5:12] == (*["seen"] * 6, "note")


@pytest.mark.parametrize("rows", [1, encoder.FEW_ROWS])
def test_a_mixed_column_keeps_true_apart_from_one(rows):
    frame = pd.DataFrame({"c": [True, 1, 1.0, "1", "new", None] * rows})
    features = Encoder(Schema((Category("c", levels=("1", "true")),))).encode(frame)
    same(features[:6], np.float32([[1], [0], [0], [0], [np.nan], [np.nan]]))


@pytest.mark.parametrize("shape", [list, pd.DataFrame])
@pytest.mark.parametrize("rows", [2, encoder.FEW_ROWS])
@pytest.mark.parametrize(
    ("name", "value"), [("size", "big"), ("city", ["a"]), ("lift", 7), ("seen", "soon")]
)
def test_a_wrong_value_is_named_with_its_row_and_column(shape, rows, name, value):
    with pytest.raises(UserError, match=f"Row {rows + 1}, column '{name}'"):
        ENCODER.encode(shape([EXAMPLE] * rows + [{**EXAMPLE, name: value}]))


def test_names_match_despite_case_and_spaces_but_must_be_there_once():
    shouted = {f" {name.upper()} ": value for name, value in EXAMPLE.items()}
    same(ENCODER.encode([shouted]), ENCODER.encode([EXAMPLE]))
    misspelt = {name.replace("city", "cty"): value for name, value in EXAMPLE.items()}
    with pytest.raises(UserError, match=r"Row 2 has no column 'city'.* it has 'cty', not 'city'"):
        ENCODER.encode([EXAMPLE, misspelt])
    with pytest.raises(UserError, match="more than one column named 'size'"):
        ENCODER.encode(pd.DataFrame([EXAMPLE])[[*EXAMPLE, "size"]])


@pytest.mark.parametrize("rows", [np.zeros((2, 7)), "file.csv", [[1, 2]], pd.Series([1])])
def test_rows_without_names_are_refused(rows):
    with pytest.raises(UserError, match="record"):
        ENCODER.encode(rows)


def test_chunks_join_up_and_no_rows_give_no_features(monkeypatch):
    records = [{**EXAMPLE, "size": size} for size in range(250)]
    expected = ENCODER.encode(records)
    monkeypatch.setattr(encoder, "CHUNK_ROWS", 30)
    same(ENCODER.encode(records), expected)
    same(ENCODER.encode(pd.DataFrame(records)), expected)
    assert ENCODER.encode([]).shape == ENCODER.encode(pd.DataFrame(records)[:0]).shape == (0, 15)


def test_a_schema_survives_json_and_refuses_a_later_format():
    saved = json.loads(json.dumps(SCHEMA.to_dict(), allow_nan=False))
    assert Schema.from_dict(saved) == SCHEMA
    with pytest.raises(UserError, match="Upgrade"):
        Schema.from_dict({**saved, "format": 3})


def test_records_are_encoded_without_pandas():
    script = (
        "import sys; from flexemble.runtime.encoding import Encoder, Schema;"
        f"Encoder(Schema.from_dict({SCHEMA.to_dict()})).encode([{EXAMPLE}]);"
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
