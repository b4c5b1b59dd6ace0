"""Which cells are one level or label, and which are not."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flexemble.errors import UserError
from flexemble.options import TableOptions
from flexemble.runtime.encoding import Encoder, Schema
from flexemble.tables import infer_schema, load_test_table, load_training_table, read_batches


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


SECTIONS = ["4.1", "4.10", "4.2", "4.30"]


@pytest.mark.parametrize("extra", [[], ["V45"]])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_codes_that_differ_in_trailing_zeros_stay_apart(dtype, extra):
    schema = fitted(pd.Series([*SECTIONS, *extra] * 10, dtype=dtype))
    assert schema.columns[0].levels == (*SECTIONS, *extra)
    assert codes(schema, [" 4.1", "4.10 ", 4.2, 4.3, "4.20"]) == [0, 1, 2, 3, 4 + len(extra)]
    with pytest.raises(UserError, match=r"column 'x': 4.1 could be any of '4.1', '4.10'"):
        codes(schema, [4.1])


def test_codes_stay_apart_in_files_and_in_row_hashes(load, saved, tmp_path):
    frame = pd.DataFrame({"x": SECTIONS * 10, "y": [1, 1, 2, 2] * 10})
    # A spreadsheet holds 4.1 as a number, and 4.10 as text.
    frame.assign(x=[4.1, "4.10", 4.2, "4.30"] * 10).to_excel(tmp_path / "t.xlsx", index=False)
    for path in (saved(frame.to_csv(index=False)), tmp_path / "t.xlsx"):
        table = load(path, "y")
        ((rows, _),) = read_batches(path, table.schema)
        assert Encoder(table.schema).encode(rows)[:, 0].tolist() == [0, 1, 2, 3] * 10
        assert len(set(table.row_hashes)) == 4


def test_trailing_zeros_mean_nothing_unless_the_column_shows_it(load):
    assert codes(fitted(["1.10", "2", "2.0", "V45"] * 9), ["2", 2.0, "1.1", 1.1]) == [0, 0, 1, 1]
    assert fitted(["1.0", "1.00", "2.0"] * 20).columns[0].kind == "number"
    prices = [f"{n / 10:.{places}f}" for n in range(20) for places in (1, 2)] * 10
    table = load(pd.DataFrame({"x": prices, "y": [0, 1, 1, 0] * 100}), "y")
    np.testing.assert_array_equal(table.features[:, 0], np.float32(prices))
    assert any("--kind category" in note for note in table.notes)


def test_labels_that_differ_in_trailing_zeros_stay_apart(load, saved):
    frame = pd.DataFrame({"x": range(40), "y": SECTIONS * 10})
    for source in (frame, saved(frame.to_csv(index=False))):
        table = load(source, "y", task="classification")
        assert (table.target.classes, table.y.tolist()) == (tuple(SECTIONS), [0, 1, 2, 3] * 10)
        assert load_test_table(saved("x,y\n1,4.10\n", "test.csv"), table).y.tolist() == [1]
        assert load(source, "y", task="regression").y[:2].tolist() == [4.1, 4.1]
        with pytest.raises(UserError, match=r"'4.1', '4.10'.*--task"):
            load(source, "y")
    pair = frame.assign(y=SECTIONS[:2] * 20)
    for position, label in enumerate(SECTIONS[:2]):
        assert load(pair, "y", task="classification", positive=label).target.positive == position


def test_na_is_a_level_beside_empty_cells(load, saved):
    frame = pd.DataFrame({"x": ["NA", "NA", "EU", None] * 10, "y": range(40)})
    for source in (frame, saved(frame.to_csv(index=False))):
        assert codes(load(source, "y").schema, ["NA", " NA", "EU", None]) == [0, 0, 1, None]
        assert codes(load(source, "y", missing="NA").schema, ["NA", "EU"]) == [None, 0]
    assert codes(fitted(["NA", "EU", "US"] * 9), ["NA", None, "EU"]) == [None, None, 0]


@pytest.mark.parametrize(
    "others", [["Attached", "Detached"] * 20, [f"parcel {n} came late" for n in range(40)]]
)
def test_the_level_none_survives_pandas(others, load, saved):
    frame = pd.DataFrame({"x": ["None"] * 10 + others, "y": range(50)})
    path = saved(frame.to_csv(index=False))
    table = load(path, "y")
    assert not np.isnan(table.features).any()
    np.testing.assert_array_equal(Encoder(table.schema).encode(pd.read_csv(path)), table.inputs())


def test_none_is_missing_where_training_came_through_pandas():
    assert codes(fitted([None, "Attached", "Detached"] * 9), ["None", "Shed"]) == [None, 2]
    assert codes(fitted([None, "None", "Shed"] * 9), ["None", None]) == [0, None]


ANSWERS = [("Yes", "No"), ("y", "n"), ("TRUE", "false"), ("T", "F"), (True, False), ("1", "0")]
ANSWERS += [(1, 0), (1.0, 0.0)]


@pytest.mark.parametrize("trained", ANSWERS, ids=str)
@given(st.sampled_from(ANSWERS))
def test_yes_and_no_are_read_in_any_spelling(trained, asked):
    schema = fitted(list(trained) * 9)
    assert codes(schema, list(asked)) == codes(schema, list(trained))
    assert sorted(codes(schema, list(asked))) == [0, 1]


def test_letters_and_counts_are_not_answers():
    assert codes(fitted(["Yes", "No", "Unsure"] * 9), [1, 0, 2]) == [2, 0, 3]
    assert codes(fitted(["F", "M"] * 9), [0, "no"]) == [2, 2]
    assert codes(fitted(["F", "T", "A"] * 9), [1]) == [3]
    with pytest.raises(UserError, match="'yes' is not a number"):
        codes(fitted([0, 1, 2] * 9), ["yes"])


@pytest.mark.parametrize("name", ["zip", "Home ZIP code", "postalCode", "PLZ"])
def test_typed_postcodes_are_codes_whose_first_digits_count(name):
    postcodes = [str(code) for code in range(10_000, 99_000, 101)]
    typed = [*postcodes, "33862 & 49106", "o2465"]
    table = load_training_table(
        pd.DataFrame({name: typed, "y": np.arange(len(typed)) % 7}), TableOptions.parse(target="y")
    )
    (vocabulary,) = table.schema.vocabularies
    assert vocabulary.piece_numbers("73132")[0] in vocabulary.find("73132-1531")
    assert np.isfinite(Encoder(table.schema).encode([{name: "73132-1531"}])).all()


def test_a_quantity_of_a_postcode_stays_a_number():
    people = [str(round(count)) for count in np.geomspace(50, 90_000, 200)]
    assert fitted([*people, "see note"], "zip_code_population").columns[0].kind == "number"
