"""What one cell means as a number, a level or a truth value.

Each parser returns NaN or None for a missing cell, and raises CellError for one of another kind.
"""

import datetime as dt
import re
from decimal import Decimal
from math import nan
from typing import Any
from unicodedata import normalize

import numpy as np

MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N"]
)
NONE = "None"  # A common level, which `pd.read_csv` turns into a null.
# These could be a category's levels, but among numbers or dates they only say "no value".
NO_VALUE = {marker.lower() for marker in MISSING} | {
    *("none", "nil", "n.a.", "missing", "-", "--", "–", "—", "."),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1"], 1.0) | dict.fromkeys(
    ["false", "f", "no", "n", "0"], 0.0
)
EXACT_INTEGERS = 2**53

_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+(e[+-][0-9]+)?|e[+-][0-9]+)")
_PLAIN_SIGNS = str.maketrans("−–－．，", "---.,")
_CURRENCY = r"(?:[$€£¥₹₩]|R\$|US\$|USD|EUR|GBP|CHF)"
_DECORATED = re.compile(
    rf"(?P<before>[-+(]?)\s*{_CURRENCY}?\s*(?P<inside>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\s]*[\d.,])?)(?P<power>[eE][-+]?\d{1,3})?"
    rf"\s*(?:(?P<percent>%)|{_CURRENCY})?(?P<after>[-)]?)"
)
_SPELLINGS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})(\{mark}\d*)?"
    )
    for mark, other in (".,", ",.")
}


class CellError(ValueError):
    """A cell that its column cannot hold. The message completes "the value ..."."""


class AmbiguousCellError(CellError):
    """A cell with two readings, such as 1,234 or 01/02/2024."""


def is_null(value: Any) -> bool:
    # pandas' NA is matched by name, since pandas need not be installed.
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | Decimal | np.generic) and bool(value != value)


def says_no_value(text: str) -> bool:
    return text.strip().lower() in NO_VALUE


def parse_level(value: Any) -> str | None:
    """One spelling per value, so that 3, 3.0, "3" and "3.0" are one level and "03" another."""
    if isinstance(value, str):
        text = value.strip()
        if text in MISSING:
            return None
        if not text.isascii():
            return normalize("NFC", text)
        if text in ("True", "TRUE", "False", "FALSE"):
            return text.lower()
        return parse_level(float(text)) if _FRACTION.fullmatch(text) else text
    if is_null(value):
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer):
        return str(value)
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else repr(float(value))
    if isinstance(value, bytes):
        return parse_level(value.decode(errors="replace"))
    if isinstance(value, Decimal | dt.date | dt.time | dt.timedelta) or not np.iterable(value):
        return parse_level(str(value).removesuffix(" 00:00:00"))
    raise CellError("is not a single value")


def loose_level(level: str) -> str:
    """What the ways of typing one level share: "New York", "NEW  YORK" and "new york."."""
    return " ".join(normalize("NFKC", level).casefold().split()).removesuffix(".")


def parse_truth(value: Any) -> float:
    level = parse_level(value)
    if level is None or says_no_value(level):
        return nan
    if (truth := TRUTHS.get(level.lower())) is None:
        raise CellError("is neither true nor false")
    return truth


def parse_number(value: Any, decimal: str = ".", thousands: str = "") -> float:
    """A number in any usual spelling; an int where a float would round it.

    The two marks matter only to a spelling with two readings: 1,234 or 1.234.
    """
    if isinstance(value, str):
        return _spelled_number(value, decimal, thousands)
    if is_null(value):
        return nan
    if isinstance(value, dt.timedelta | np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, int | np.integer):
        return _exact(int(value))
    if isinstance(value, float | np.floating | np.bool_):
        return float(value)
    if isinstance(value, Decimal):
        return _spelled_number(str(value), ".", "")
    raise CellError("is not a number")


def _exact(integer: int) -> float:
    if abs(integer) < EXACT_INTEGERS:
        return float(integer)
    return integer if integer.bit_length() < 1024 else np.inf


def _spelled_number(text: str, decimal: str, thousands: str) -> float:
    if thousands != "." and "_" not in text:
        try:
            number = float(text)
        except ValueError:
            pass
        else:
            rounded = EXACT_INTEGERS <= abs(number) < np.inf and text.strip(" +-").isdecimal()
            return int(text) if rounded else number
    if says_no_value(text):
        return nan
    readings = number_readings(text)
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if not readings:
        if text.strip(" +-").lower() in ("inf", "infinity", "∞"):
            return -np.inf if "-" in text else np.inf
        raise CellError("is not a number")
    if "." in text:
        return readings["," if thousands == "." else "."]
    if "," in (decimal, thousands):
        return readings[decimal]
    raise AmbiguousCellError(f"could be {readings['.']:g} or {readings[',']:g}")


def number_readings(text: str) -> dict[str, float]:
    """The value of `text` under each decimal mark that makes it a well-formed number."""
    match = len(text) < 100 and _DECORATED.fullmatch(text.strip().translate(_PLAIN_SIGNS))
    if not match:
        return {}
    signs = match["before"] + match["inside"] + match["after"]
    if signs not in ("", "+", "-", "()"):
        return {}
    sign = "" if signs in ("", "+") else "-"
    power = int(match["power"][1:] if match["power"] else 0) - (2 if match["percent"] else 0)
    readings = {}
    for mark, spelling in _SPELLINGS.items():
        if parts := spelling.fullmatch(match["digits"]):
            whole, fraction = re.sub(r"\D", "", parts[1]), (parts[4] or "")[1:]
            plain = f"{sign}{whole}.{fraction}e{power}"
            readings[mark] = float(plain) if fraction or power else _exact(int(sign + whole))
    return readings
