import numpy as np
import pandas as pd
import pytest

from flexemble.errors import UserError
from flexemble.options import TableOptions
from flexemble.runtime.encoding import Encoder
from flexemble.tables import load_test_table, load_training_table, summarise


def told(table, words):
    return any(words in note for note in table.notes)


def test_the_target_matches_loosely_or_the_nearest_is_suggested(homes, load):
    assert load(homes, " PRICE ").target.name == "price"
    assert load(homes.set_axis(range(7), axis=1), 6).target.name == "6"
    with pytest.raises(UserError, match="Did you mean 'price'"):
        load(homes, "prise")


def test_rows_without_a_target_are_left_out_and_counted(homes, load):
    prices = homes["price"].astype(object)
    prices[:4] = [None, "?", np.inf, -200]
    table = load(homes.assign(price=prices), missing=-200)
    assert told(table, "Left out 4 row(s)")
    np.testing.assert_array_equal(table.y, homes["price"][4:])
    np.testing.assert_array_equal(Encoder(table.schema).encode(table.frame), table.features)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["1", "7", "2", "", "-"], (1, 2, 7)),
        (["TRUE", "FALSE"], (False, True)),
        (["01", "1"], ("01", "1")),
        (["none", "1", "2"], ("1", "2", "none")),
        ([" Yes", "Yes", "yes", "No"], ("No", "Yes")),
    ],
)
def test_a_files_labels(cells, classes, load, saved):
    rows = [f"{row / 7},{cells[row % len(cells)]}\n" for row in range(40)]
    found = load(saved("x,y\n" + "".join(rows)), "y").target.classes
    assert (found, type(found[0])) == (classes, type(classes[0]))


def test_a_class_named_like_a_missing_marker(load, saved, tmp_path):
    frame = pd.DataFrame({"x": range(40), "y": ["NA", "EU", "?", None] * 10})
    frame.to_parquet(tmp_path / "t.parquet")
    path = saved(frame.to_csv(index=False))
    tables = load(frame, "y"), load(tmp_path / "t.parquet", "y")
    for table in (*tables, load(path, "y", keep_label=["NA", "?"])):
        assert table.target.classes == ("?", "EU", "NA")
        assert load_test_table(path, table).y.tolist() == table.y.tolist() == [2, 1, 0] * 10
    target = load(frame, "y", missing="?", positive="NA").target
    assert (target.classes, target.positive) == (("EU", "NA"), 1)
    table = load(path, "y", keep_label="?")
    assert table.target.classes == ("?", "EU")
    assert told(table, "--keep-label 'NA'")
    coded = saved("x,y\n" + "1,1\n2,2\n3,NA\n" * 5)
    assert load(coded, "y", keep_label="NA").target.classes == ("1", "2", "NA")


def test_a_target_with_a_unit_is_a_number(homes, load):
    trips = homes.assign(price=[f"{n % 40} min" for n in range(80)])
    for table in (load(trips), load(trips, task="regression")):
        assert (table.target.task, table.y[:3].tolist()) == ("regression", [0, 1, 2])
        assert load_test_table(trips[5:7], table).y.tolist() == [5, 6]
    assert "5 min" in load(trips, task="classification").target.classes


@pytest.mark.parametrize(
    ("values", "preferred", "task"),
    [
        (np.arange(80) % 2, "regression", "regression"),
        (np.arange(80) % 20, "classification", "classification"),
        (np.arange(80) / 7, "classification", "regression"),
        (["a", "b"] * 40, "regression", "classification"),
    ],
)
def test_a_metrics_task_is_taken_where_the_target_allows(values, preferred, task, homes):
    table = load_training_table(homes.assign(y=values), TableOptions(target="y"), preferred)
    assert table.target.task == task


def test_a_test_table_may_have_a_column_named_self(homes, load):
    frame = homes.rename(columns={"area": "self"})
    table = load(frame)
    np.testing.assert_array_equal(load_test_table(frame, table).features, table.features)


def test_an_integer_target_says_which_task_it_got(homes, load):
    assert told(load(homes, "rooms"), "--task regression")
    table = load(homes, "rooms", task="regression")
    assert (table.target.task, table.y.dtype, table.notes) == ("regression", float, [])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"price": 5}, {}, "5 in every row"),
        ({"price": None}, {}, "missing in every row"),
        ({"price": [*range(79), "tbd"]}, {}, "Row 80, column 'price': 'tbd'"),
        ({"price": [1.5, 2, 3] + [None] * 77}, {}, "Only 3 rows"),
        ({}, {"target": "city", "task": "regression"}, "column 'city'"),
        ({}, {"target": "sold"}, "holds dates"),
        ({}, {"drop": "price"}, "cannot be dropped"),
        ({}, {"drop": ["city", "zip", "rooms", "area", "lift", "sold"]}, "No column is left"),
        ({}, {"drop": "citi"}, "Did you mean 'city'"),
        ({}, {"group": "price"}, "both"),
        ({"zip": 1}, {"group": "zip"}, "one value"),
        ({}, {"weight": "area"}, "column 'area': a weight must be"),
        ({"rooms": -1}, {"weight": "rooms"}, "not -1"),
        ({"rooms": [[1]] * 80}, {"weight": "rooms"}, "column 'rooms'"),
        ({}, {"time": "city"}, "dates or numbers"),
        ({}, {"time_gap": "7d", "drop": "sold"}, "Give --time"),
        ({}, {"horizon": "7d", "drop": "sold"}, "Give --time"),
        ({}, {"horizon": "soon"}, "such as 7d"),
        ({}, {"horizon": "0d"}, "longer than zero"),
        ({}, {"time": "sold", "time_gap": "soon"}, "such as 7d"),
        ({}, {"time": "sold", "time_gap": 9000}, "longer"),
        ({}, {"kinds": {"city": "date"}}, "column 'city'"),
        ({}, {"kinds": {"city": "number"}}, "column 'city'"),
        ({}, {"kinds": {"city": "colour"}}, "cannot be 'colour'"),
        ({}, {"encoding": "klingon"}, "such as utf-8"),
    ],
)
def test_refusals_name_the_cause(change, options, message, homes, load):
    with pytest.raises(UserError, match=message):
        load(homes.assign(**change), **options)


def test_too_many_classes(load):
    with pytest.raises(UserError, match="limit of 100"):
        load(pd.DataFrame({"x": range(300), "y": [f"c{n}" for n in range(300)]}), "y")


def test_a_repeated_name_is_refused_unless_dropped(homes, load):
    twice = homes[[*homes, "area"]]
    with pytest.raises(UserError, match="more than one column named 'area'"):
        load(twice)
    assert "area" not in load(twice, drop="area").schema.feature_columns


def test_groups_and_weights_are_not_features(homes, load):
    table = load(homes.assign(rooms=homes["rooms"] - 1), group="city", weight="rooms")
    kept = homes[homes["rooms"] > 1]
    assert not {"city", "rooms"} & set(table.schema.feature_columns)
    np.testing.assert_array_equal(table.weights, kept["rooms"] - 1)
    np.testing.assert_array_equal(table.groups, pd.factorize(kept["city"])[0])


def test_rows_in_date_order_are_validated_in_it(homes, load):
    assert load(homes).times is None
    for ascending in (True, False):
        ordered = homes.sort_values("sold", ascending=ascending)
        table = load(ordered)
        assert told(table, "--no-time-order")
        assert table.times.tolist() == [day.timestamp() for day in ordered["sold"]]
        assert "sold" in table.schema.feature_columns
    assert load(ordered.set_index("sold")).times.tolist() == table.times.tolist()
    assert load(ordered, time_order=False).times is None
    assert told(load(ordered, drop="sold"), "--time would")


def test_a_time_column_and_a_gap(homes, load):
    assert load(homes, time="sold", time_gap="2 weeks").time_gap == 14 * 86_400
    assert load(homes, time="sold", time_gap="30s", drop="sold").time_gap == 30
    table = load(homes, time="area", time_gap=1.5)
    assert (table.time_gap, table.times.tolist()) == (1.5, homes["area"].dropna().tolist())


def test_a_row_hashes_the_same_in_a_larger_file(homes, load, saved):
    small = load(homes[:40], group="zip")
    larger = pd.concat([homes, homes[:1]]).iloc[:, ::-1]
    large = load(saved(larger.to_csv(index=False, sep=";", decimal=",")), group="zip")
    np.testing.assert_array_equal(small.row_hashes, large.row_hashes[:40])
    np.testing.assert_array_equal(small.group_hashes, large.group_hashes[:40])
    assert large.row_hashes[0] == large.row_hashes[80]
    assert len(set(large.row_hashes)) == 80
    assert small.fingerprint != large.fingerprint


def test_hashes_tell_columns_apart_and_zero_from_missing(load):
    frame = pd.DataFrame({"a": [1, 2, 0, None, 1], "b": [2, 1, 0, 0, 2], "y": [1, 1, 1, 1, 2]})
    assert len(set(load(frame, "y").row_hashes)) == 5


def test_a_column_that_gives_the_target_away_is_named(load):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 500))
    frame = pd.DataFrame({"x": x, "y": x + noise})
    assert load(frame, "y").notes == []
    assert told(load(frame.assign(tax=np.exp(frame["y"])), "y"), "leak: 'tax' nearly")
    frame["y"] = frame["y"] > 1.5
    assert load(frame, "y").notes == []
    refund = np.where(frame["y"], noise, np.nan)
    assert told(load(frame.assign(refund=refund), "y"), "leak: 'refund' nearly")


def test_a_likely_missing_marker_is_named_and_can_be_set(homes, load):
    marked = homes.fillna(-999)
    assert told(load(marked), "--missing=-999")
    table = load(marked, missing=[-999])
    np.testing.assert_array_equal(table.features, load(homes).features)
    np.testing.assert_array_equal(Encoder(table.schema).encode(marked), table.features)


def test_a_test_table_is_read_by_the_training_schema(homes, load, saved):
    table = load(homes, "city")
    rows = np.flatnonzero((homes["zip"] == "90210") & (homes["city"] != "Oslo"))
    test = load_test_table(saved(homes.iloc[rows, ::-1].to_csv(sep=";", decimal=",")), table)
    for part in ("features", "y", "row_hashes"):
        np.testing.assert_array_equal(getattr(test, part), getattr(table, part)[rows])
    with pytest.raises(UserError, match="'Rome'"):
        load_test_table(homes.assign(city="Rome"), table)
    with pytest.raises(UserError, match="test table has no column 'area'"):
        load_test_table(homes.drop(columns="area"), table)


def test_the_summary(homes, load):
    assert summarise(load(homes.assign(id=range(80)), "lift")).splitlines() == [
        "Read 80 rows and 6 feature columns (3 number, 2 category, 1 date).",
        "Target 'lift': classification into False, True (positive: True).",
        "- Left out as ids: 'id'.",
    ]
