import datetime as dt
from decimal import Decimal
from math import isnan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flexemble.runtime.encoding.cells import (
    AmbiguousCellError,
    CellError,
    parse_level,
    parse_number,
)
from flexemble.runtime.encoding.dates import CLOCK, DAY_FIRST, MONTH_FIRST, calendar, parse_moment

NUMBERS = {
    " 3504. ": 3504,
    "2,6": 2.6,
    "0,125": 0.125,
    "1,234.5": 1234.5,
    "1.234,5": 1234.5,
    "1 234,5": 1234.5,
    "1\u00a0234": 1234,
    "1'234.5": 1234.5,
    "12,34,567": 1234567,
    "$1,200.50": 1200.5,
    "-$5": -5,
    "12,5 €": 12.5,
    "(42.5)": -42.5,
    "42-": -42,
    "−7": -7,
    "12.3%": 0.123,
    "1,5E-3": 0.0015,
    "9007199254740993": 2**53 + 1,
    Decimal("1.25"): 1.25,
}


@pytest.mark.parametrize(("text", "number"), NUMBERS.items())
def test_numbers_are_read_as_people_spell_them(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("value", ["1_000", "1,2,3", "12 34", "0x1F", "--5", "(5", "five", [1], {}])
def test_other_things_are_not_numbers(value):
    with pytest.raises(CellError):
        parse_number(value)


def test_a_number_with_two_readings_needs_the_columns_marks():
    with pytest.raises(AmbiguousCellError, match=r"1234 or 1\.234"):
        parse_number("1,234")
    assert parse_number("1,234", ".", ",") == parse_number("1.234", ",", ".") == 1234
    assert parse_number("1,234", ",") == parse_number("1.234") == 1.234


@pytest.mark.parametrize("value", [None, "", " ", "?", "NA", np.nan, pd.NA, pd.NaT])
def test_missing_is_missing_in_every_kind(value):
    assert isnan(parse_number(value))
    assert isnan(parse_moment(value))
    assert parse_level(value) is None


def test_a_level_has_one_spelling_but_codes_keep_their_zeros():
    assert {parse_level(v) for v in (3, 3.0, "3", " 3.0 ", np.int8(3), Decimal("3.00"))} == {"3"}
    assert {parse_level(v) for v in (True, "TRUE", np.True_)} == {"true"}
    assert parse_level("e\u0301") == parse_level("é")
    assert [parse_level(v) for v in ("003", "12E3", "None")] == ["003", "12E3", "None"]


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-25T18:30:00",
        "2024-03-25T20:30:00+02:00",
        "2024-03-25 18:30:00 UTC",
        "2024/3/25 6:30 PM",
        "25.03.2024 18.30.00",
        "3/25/24 18:30",
        "25-Mar-2024 18:30",
        "March 25th, 2024 at 6:30 p.m.",
        "Mon, 25 Mar 2024 13:00:00 -0530",
        dt.datetime(2024, 3, 25, 18, 30),
        np.datetime64("2024-03-25T18:30"),
        pd.Timestamp("2024-03-25 19:30", tz="Europe/Oslo"),
    ],
)
def test_one_moment_in_many_spellings(value):
    assert parse_moment(value) == dt.datetime(2024, 3, 25, 18, 30, tzinfo=dt.UTC).timestamp()


def test_day_and_month_are_never_guessed():
    with pytest.raises(AmbiguousCellError):
        parse_moment("01/02/2024")
    with pytest.raises(AmbiguousCellError, match="year"):
        parse_moment("23-01-31")
    assert parse_moment("85-01-31") == parse_moment("1985-01-31")
    assert parse_moment("01/02/2024", DAY_FIRST) == parse_moment("2024-02-01")
    assert parse_moment("01/02/2024", MONTH_FIRST) == parse_moment(20240102)
    with pytest.raises(CellError, match="day-first"):
        parse_moment("02/25/2024", DAY_FIRST)


@pytest.mark.parametrize("value", ["2023-02-29", "3.2024", "10-20", "18:30", 1.7e9, True, "May"])
def test_other_things_are_not_dates(value):
    with pytest.raises(CellError):
        parse_moment(value)


def test_a_clock_counts_from_midnight():
    assert {parse_moment(v, CLOCK) for v in ("18.00.00", "6 PM", dt.time(18))} == {18 * 3600}


@settings(derandomize=True, deadline=None)
@given(st.datetimes())
def test_the_calendar_agrees_with_pythons(moment):
    moment = moment.replace(microsecond=0)
    parts = calendar(parse_moment(moment), 0)
    assert (parts["month"], parts["day"]) == (moment.month, moment.day)
    assert (parts["weekday"], int(parts["hour"])) == (moment.weekday(), moment.hour)
    assert 0 <= moment.timetuple().tm_yday - parts["day_of_year"] <= 1  # Leap days are skipped.
