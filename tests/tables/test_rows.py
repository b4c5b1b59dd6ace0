"""No row is lost for looking like a title, a header, a row of units, a total or a note."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from flexemble.errors import UserError
from flexemble.options.table import ReadOptions
from flexemble.runtime.encoding import Encoder, Schema
from flexemble.runtime.encoding.columns import Category, Number
from flexemble.tables import delimited, read_batches, read_table

LEVELS = ("Basic", "Total", "Sum", "Average", "Source: a friend", "# of", "cover", "* new")
COLUMNS = {
    "cover": Category("cover", levels=LEVELS, other=True),
    "Email": Category("Email", levels=("Email",), other=True),
    "age": Number("age", missing=("unknown",)),
    "pay": Number("pay", missing=("unknown",)),
}
NUMBERS = st.integers(0, 9) | st.sampled_from(["unknown", "-", "", 500])
RECORD = st.fixed_dictionaries(
    {
        "cover": st.sampled_from([*LEVELS, "New York", "Note", "(not set)", ""]),
        "Email": st.sampled_from(["Email", ""]),
        "age": NUMBERS,
        "pay": NUMBERS,
    }
)
SCHEMA = Schema((COLUMNS["cover"], COLUMNS["age"], COLUMNS["pay"]))


def predicted(path, schema=SCHEMA, **options):
    batches = read_batches(path, schema, options=ReadOptions(**options))
    return np.vstack([Encoder(schema).encode(rows) for rows, _ in batches])


@settings(max_examples=300)
@given(
    st.lists(RECORD, max_size=12), st.lists(st.sampled_from([*COLUMNS]), min_size=1, unique=True)
)
@example([{"cover": "cover", "Email": "Email"}] * 2, ["cover", "Email"])
@example([{"age": 1}, {"age": ""}, {"age": ""}], ["age"])
def test_predict_gives_one_row_for_each_row_written(tmp_path_factory, records, names):
    while len(names) > 1 and records and all(records[-1][name] == "" for name in names):
        records = records[:-1]  # Spreadsheets leave such rows below a table.
    text = io.StringIO()
    csv.writer(text).writerows([names, *([record[name] for name in names] for record in records)])
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_text(text.getvalue(), newline="")
    schema = Schema(tuple(COLUMNS[name] for name in names))
    np.testing.assert_array_equal(predicted(path, schema), Encoder(schema).encode(records))


def test_empty_lines_of_one_column_are_rows_wherever_a_block_ends(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 7)
    ages = predicted(saved("age\n" + "1\n\n\n" * 200), Schema((COLUMNS["age"],)))
    np.testing.assert_array_equal(ages[:, 0], [1, np.nan, np.nan] * 200)


@pytest.mark.parametrize("first", ["Basic,,", ",7,", "Rome,,", "Basic,unknown,unknown"])
def test_a_table_without_a_header_keeps_its_first_row(first, saved):
    columns = Category("0", levels=("Basic",)), *(Number(n, ("unknown",)) for n in "12")
    path = saved(f"{first}\n" + "Partial,60,40\n" * 9)
    assert len(predicted(path, Schema(columns))) == len(read_table(path, missing="unknown")) == 10
    assert len(read_table(saved("Policies sold in May,,\n" + "Partial,60,40\n" * 9))) == 9


@pytest.mark.parametrize("block", [1, 2**20])
@pytest.mark.parametrize(
    ("count", "last", "is_row"),
    [
        (300, "Total,45,70", True),
        (300, "Total,13500,45.0", False),
        (2, "Total,90,70", True),
        (2, "Total,90,90", False),
        (300, "Rome,,", True),
        (300, "Source: our own files,,", False),
    ],
)
def test_a_new_word_in_the_last_row_needs_a_second_sign(
    count, last, is_row, block, saved, monkeypatch
):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    path = saved("cover,age,pay\n" + "Basic,30,50\nPartial,60,40\n" * (count // 2) + last)
    schema = Schema((Category("cover", levels=("Basic",), other=True), *SCHEMA.columns[1:]))
    assert len(predicted(path, schema)) == len(read_table(path)) == count + is_row


def test_units_are_skipped_but_a_bad_first_row_is_refused(saved):
    rows = "Basic,60,40,9\n" * 9
    for units in (",years,€,", ",-,-,$"):
        assert len(predicted(saved(f"cover,age,pay,y\n{units}\n{rows}"))) == 9
    with pytest.raises(UserError, match="Row 1, column 'age': 'ask'"):
        predicted(saved(f"cover,age,pay,y\nSum,ask,ask,\n{rows}"))
    assert len(read_table(saved(f"cover,age,pay,y\nBasic,ask,ask,\n{rows}"))) == 10


@pytest.mark.parametrize("others", [{}, {"age": np.arange(400) % 50}])
def test_a_survey_keeps_the_rows_that_tick_every_box(others, saved):
    rng = np.random.default_rng(0)
    ticks = {box: np.where(rng.random(400) < 0.5, box, "") for box in ("Email", "Phone")}
    survey = pd.DataFrame({**ticks, "Post": "Post", **others})
    assert len(read_table(saved(survey.to_csv(index=False)), header=True)) == 400


def test_joined_files_of_words_lose_only_their_headers(saved):
    part = "size,colour\nlow,red\nhigh,blue\n".encode("utf-8-sig")
    assert read_table(saved(part * 2))["size"].tolist() == ["low", "high"] * 2
