import json
import re

import numpy as np
import pandas as pd
import pytest

from flexemble.errors import UserError
from flexemble.runtime.encoding import Encoder
from flexemble.tables import describe_target, infer_schema, inference

ROWS = 120
RNG = np.random.default_rng(0)
COUNT = np.arange(ROWS)
NOISE = RNG.normal(size=ROWS)


def cycle(*values):
    return [values[row % len(values)] for row in range(ROWS)]


def fit(values, name="x"):
    frame = pd.DataFrame({name: values})
    schema = infer_schema(frame)
    return schema, Encoder(schema).encode(frame) if schema.columns else None


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", COUNT, "number"),
        ("year", 1900 + COUNT, "number"),
        ("price index", COUNT * 7, "number"),
        ("paid", COUNT * 13, "number"),
        ("x", np.sort(NOISE), "number"),
        ("x", cycle(1.0, np.nan), "number"),
        ("x", [*map(str, NOISE[1:]), "broken"], "number"),
        ("x", [f"{row} kg" for row in COUNT], "number"),
        ("x", pd.to_timedelta(COUNT, "h"), "number"),
        ("PassengerId", RNG.permutation(ROWS) * 7, None),
        ("Serial No.", COUNT + 1, None),
        ("x", [f"{row}-AB{row}" for row in COUNT], None),
        ("x", cycle("same"), None),
        ("x", cycle(None), None),
        ("x", cycle([1], [2]), None),
        ("store_id", COUNT % 7, "category"),
        ("x", cycle(2**60, 2**60 + 1), "category"),
        ("x", cycle("007", "120"), "category"),
        ("x", cycle("2", "3", "4", "5more"), "category"),
        ("x", cycle("yes", "no"), "category"),
        ("x", cycle("10-19", "20-29"), "category"),
        ("x", cycle("Jan", "May"), "category"),
        ("x", cycle(*(f"20{n:02}-{n + 1:02}" for n in range(1, 16))), "category"),
        ("x", cycle("2008/09", "2009/10", "2010/11"), "category"),
        ("x", cycle("2001-01", "2001-02", "2001-03"), "date"),
        ("x", pd.Categorical(COUNT % 3), "category"),
        ("x", cycle("TRUE", "false", ""), "boolean"),
        ("x", pd.date_range("2020", periods=ROWS, tz="Asia/Tokyo"), "date"),
        ("x", [*pd.date_range("2020", periods=ROWS - 1).astype(str), "0000-00-00"], "date"),
        ("x", cycle("08:15", "17:40"), "date"),
        ("x", [f"parcel {row} came {'late' * (row % 2)}" for row in COUNT], "text"),
    ],
)
def test_kinds(name, values, kind):
    schema, features = fit(values, name)
    assert [column.kind for column in schema.columns] == ([kind] if kind else [])
    if kind:
        assert len(np.unique(features, axis=0)) > 1
        example = json.loads(json.dumps({name: schema.columns[0].example}))
        assert np.isfinite(Encoder(schema).encode([example])).all()


def test_ordinary_numbers_stay_as_they_are():
    for values in (NOISE, COUNT + 1900, np.exp(10 + NOISE), NOISE / 1000):
        np.testing.assert_array_equal(fit(values)[1][:, 0], values.astype(np.float32))


@pytest.mark.parametrize(
    "values",
    [
        COUNT + 1.7e9,
        COUNT + 2**62,
        [10**30 + n for n in range(ROWS)],
        COUNT * 1e300,
        COUNT * 1e-300,
    ],
)
def test_extreme_numbers_keep_their_order_and_differences(values):
    assert (np.diff(fit(values)[1][:, 0]) > 0).all()


def test_nothing_of_a_single_row_is_saved():
    frame = pd.DataFrame(
        {
            "who": [f"secret{row}" if row < 30 else f"team{row % 3}" for row in COUNT],
            "say": [f"secret{row} came {'late' * (row % 2)} today" for row in COUNT],
            "pay": 987_654_321.123 + NOISE,
        }
    )
    schema = infer_schema(frame)
    assert not re.search(r"secret[0-8]", json.dumps(schema.to_dict()))  # Nines are its shape.
    assert (len(schema.columns[0].levels), schema.columns[1].words) == (3, ("late",))
    assert schema.columns[2].example not in frame["pay"].values


def test_levels_run_from_the_commonest_up_to_a_cap(monkeypatch):
    monkeypatch.setattr(inference, "MAX_LEVELS", 2)
    assert fit(cycle("c", "c", "c", "a", "b", "b"))[0].columns[0].levels == ("c", "b")


def test_a_word_typed_in_another_case_is_one_level_but_a_short_code_is_not():
    schema, features = fit(cycle("New York", "New York", "NEW  YORK", "Aa", "aa"))
    assert schema.columns[0].levels == ("New York", "Aa", "aa")
    assert features[:5, 0].tolist() == [0, 0, 0, 1, 2]


def test_dates_give_only_the_parts_that_tell_something():
    assert fit(pd.date_range("2020", periods=ROWS, freq="h"))[0].columns[0].parts == (
        *("days", "weekday", "hour"),
    )
    monthly = fit(pd.date_range("2020", periods=ROWS, freq="MS"))[0].columns[0].parts
    assert "month" in monthly
    assert not {"day", "hour"} & set(monthly)


def test_keep_all_keeps_everything_even_of_one_row():
    frame = pd.DataFrame({"id": [1], "a": [None], "b": ["x"], "c": [np.nan], 5: [True]})
    schema = infer_schema(frame, keep_all=True)
    assert schema.feature_names == ("id", "a", "b", "c", "5")
    assert Encoder(schema).encode(frame).shape == (1, 5)


@pytest.mark.parametrize(
    "labels", [[7, 1, 2], [True, False], ["é", "NA", "1"], [1.0, 0.0], [2**53 + 1, 2**53]]
)
def test_labels_stay_the_users_own(labels):
    target, y = describe_target(np.array(labels * 3), "y", "classification")
    assert target.classes == tuple(sorted(labels))
    assert [target.classes[index] for index in y] == labels * 3
    assert type(target.classes[0]) is type(labels[0])


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e12, 1e200])
def test_a_target_is_standardised_at_any_scale(unit):
    target, y = describe_target((NOISE + 9) * unit, "y", None)
    np.testing.assert_allclose(target.standardise(y), (NOISE - NOISE.mean()) / NOISE.std())
    assert target.non_negative
    assert not describe_target(NOISE, "y", None)[0].non_negative


def test_the_positive_label():
    assert describe_target([0, 1], "y", None, "0")[0].positive == 0
    assert describe_target([True, False], "y", None, "False")[0].positive == 0
    assert describe_target(["Churn", "Stay"], "y", None, "churn")[0].positive == 0
    for values, message in ([0, 1], "no label"), (list("abc"), "two classes"), (NOISE, "binary"):
        with pytest.raises(UserError, match=message):
            describe_target(values, "y", None, "x")
