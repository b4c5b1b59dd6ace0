"""Time zones, and the century of a two-digit year."""

import datetime as dt
import json
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flexemble.errors import UserError
from flexemble.runtime.encoding import Encoder, Schema
from flexemble.tables import read_table
from flexemble.tables.kinds import centuries, dates

DENVER = "America/Denver"


@pytest.fixture(autouse=True)
def _in_2027(monkeypatch):
    for module in (centuries, dates):
        monkeypatch.setattr(module, "this_year", lambda: 2027)


@pytest.fixture
def trained(load, saved):
    """The saved schema of a table with these times, which must encode that table as it did."""

    def trained(times, as_csv=False, name="at", **options):
        frame = pd.DataFrame({name: times, "y": np.arange(len(times)) / 7})
        table = load(saved(frame.to_csv(index=False)) if as_csv else frame, "y", **options)
        schema = Schema.from_dict(json.loads(json.dumps(table.schema.to_dict())))
        np.testing.assert_array_equal(Encoder(schema).encode(table.frame), table.features)
        assert np.isfinite(Encoder(schema).encode([{name: schema.columns[0].example}])).all()
        return schema

    return trained


def hours(zone, days=400):
    return pd.date_range("2024-01-08", periods=days * 24 // 31, freq="31h", tz=zone)


def features(schema, *cells):
    return Encoder(schema).encode([{schema.columns[0].name: cell} for cell in cells]).tolist()


@pytest.mark.parametrize(
    ("zone", "as_csv", "options"),
    [
        (DENVER, False, {}),
        (DENVER, True, {"time_zone": DENVER}),
        ("Asia/Kolkata", True, {}),
        ("UTC", True, {}),
    ],
)
def test_a_time_without_a_zone_is_local_to_the_training_zone(zone, as_csv, options, trained):
    schema = trained(hours(zone), as_csv, **options)

    @settings(max_examples=20)
    @given(st.datetimes(dt.datetime(2000, 1, 1), dt.datetime(2035, 1, 1)))
    def check(local):
        local = local.replace(fold=0)
        moment = local.replace(tzinfo=ZoneInfo(zone)).astimezone(dt.UTC)
        (expected,) = features(schema, moment)
        assert features(schema, local, str(local), f"{local:%d %b %Y %T.%f}") == [expected] * 3
        for frame in (pd.DataFrame, pl.DataFrame):
            assert Encoder(schema).encode(frame({"at": [local] * 201}))[0].tolist() == expected

    check()


@pytest.mark.parametrize("days", [30, 400])
def test_offsets_alone_do_not_tell_the_zone(days, trained):
    schema = trained(hours(DENVER, days), as_csv=True)
    assert features(schema, "2024-02-05T11:00-07:00") == features(schema, "2024-02-05 18:00 UTC")
    with pytest.raises(UserError, match="column 'at': '2024-07-05 11:00' has no time zone"):
        features(schema, "2024-07-05 11:00")
    with pytest.raises(UserError, match="has no time zone"):
        Encoder(schema).encode(pd.DataFrame({"at": hours(None)}))


def test_a_model_of_times_without_a_zone_refuses_an_offset(trained):
    schema = trained(hours(None))
    assert features(schema, "2024-02-05T11:00Z") == features(schema, "2024-02-05 11:00")
    with pytest.raises(UserError, match=r"column 'at': .* has a time zone"):
        Encoder(schema).encode(pd.DataFrame({"at": hours(DENVER)}))
    told = trained(hours(None), time_zone=DENVER)
    assert features(told, "2024-02-05T18:00Z") == features(told, "2024-02-05 11:00")
    with pytest.raises(UserError, match="has a time zone"):
        features(trained(["08:15", "17:40"] * 5), "08:15+02:00")


def test_a_model_of_whole_days_takes_the_day_as_written(trained):
    schema = trained(pd.date_range("2024", periods=50))
    assert features(schema, "2024-03-01T00:00+01:00") == features(schema, "2024-03-01")


def test_format_1_takes_a_time_without_a_zone_for_utc():
    column = {"kind": "date", "name": "at", "parts": ["days", "hour"]}
    schema = Schema.from_dict({"format": 1, "columns": [column]})
    assert features(schema, "1970-01-02 12:00", "1970-01-02 14:00+02:00") == [[1.5, 12]] * 2
    assert features(schema, "31 Dec 68") == features(schema, "2068-12-31")


def test_a_column_that_mixes_zoned_and_local_times_needs_the_zone(saved):
    path = saved("at,n\n2024-07-01 12:00+02:00,1\n2024-07-01 12:00,2\n")
    with pytest.raises(UserError, match=r"Row 2, .*--time-zone"):
        read_table(path)
    noon = pd.Timestamp("2024-07-01 12:00", tz="Europe/Oslo")
    assert read_table(path, time_zone="Europe/Oslo")["at"].tolist() == [noon, noon]
    with pytest.raises(UserError, match="such as UTC"):
        read_table(path, time_zone="Oslo")


def midsummers(first, last):
    return [f"24/06/{year % 100:02}" for year in range(first, last + 1)]


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("date", 1945, 2000),
        ("date", 1930, 2005),
        ("date", 1928, 2027),
        ("date", 1969, 2024),
        ("date", 1995, 2030),
        ("date", 2028, 2058),
        ("born", 1945, 1968),
        ("DateOfBirth", 1920, 1955),
    ],
)
def test_two_digit_years_get_their_century(name, first, last, trained):
    schema = trained(midsummers(first, last), name=name, day_first=True)
    in_full = [f"{year}-06-24" for year in range(first, last + 1)]
    assert features(schema, *midsummers(first, last)) == features(schema, *in_full)


def test_new_two_digit_years_fall_near_those_of_training(trained):
    in_full = [f"{year}-06-24" for year in range(1970, 2000)]
    for schema in (trained(in_full), trained(midsummers(1970, 1999), day_first=True)):
        short = features(schema, "24 Jun 50", "24 Jun 10")
        assert short == features(schema, "1950-06-24", "2010-06-24")


def test_a_century_that_nothing_shows_is_asked_for(saved):
    path = saved("date\n" + "\n".join(midsummers(1945, 1968)))
    with pytest.raises(UserError, match=r"1945 to 1968, or 2045 to 2068.*--latest-year"):
        read_table(path)
    for latest, first in ((2027, 1945), (2070, 2045)):
        assert read_table(path, latest_year={"Date": latest})["date"].dt.year.min() == first
