"""From the cells of a training table to the schema that is saved with its model."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError
from ..options.table import ReadOptions
from ..runtime.encoding import Column, Schema
from ..runtime.encoding.cells import EXACT_INTEGERS, NONE
from ..runtime.encoding.columns import MAX_WORDS, Category, Date, Number, Text, split_words
from ..runtime.encoding.dates import CLOCK, DAY, calendar
from ..runtime.encoding.frames import parse_distinct, quoted
from ..runtime.encoding.zones import DAYS_ONLY, NO_ZONE
from .kinds import Reading, read_category, usual_spellings
from .layout import UNNAMED
from .reading import Sheet, read_sheet
from .request import Request
from .vocabulary import fit_vocabulary

MAX_LEVELS = 10_000
FEW_LEVELS = 20
_SAMPLE_ROWS = 20_000
_ID_WORDS = {"id", "uuid", "guid"}
_NUMBER_WORDS = {"num", "number", "nb", "distinct"}
_SUMMARY_WORDS = {"count", "counts", "cnt", "nunique", "freq", "total", "sum", "mean", "avg", "per"}
# These name measurements too, so the values must also be a run of consecutive integers.
_COUNTER_WORDS = {"index", "idx", "key", "no", "nr", "num", "number", "row", "rownames", "serial"}
_COUNTER_WORDS |= {"unnamed", "record", "instant", "sr", "sno", "#"}
_POSTAL_NAME = re.compile(r"\b(zip|zipcode|postcode|post code|postal|postalcode|plz)\b")
_EQUALLY_LONG_SHARE = 0.8  # Of postcodes. The others have lost their leading zeros.
_SENTINELS = (-99_999, -9999, -999, -200, -99, 9999, 99_999)


@dataclass
class Inference:
    """`typed` has the schema's columns with their cells parsed, and encodes as the table does."""

    schema: Schema
    typed: pd.DataFrame
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def infer_schema(frame: Any, keep_all: bool = False) -> Schema:
    """The schema of a frame of features. `keep_all` keeps ids, constants and empty columns too."""
    sheet = read_sheet(frame, Request(ReadOptions.parse()))
    return infer(sheet, sheet.interpret(sheet.frame.columns), keep_all).schema


def infer(
    sheet: Sheet,
    readings: dict[str, Reading | None],
    keep_all: bool = False,
    exposure: str | None = None,
) -> Inference:
    columns, typed, left_out, notes = [], {}, {}, []
    chosen = sheet.kinds
    for name, reading in readings.items():
        if reading is None:
            if keep_all:
                raise UserError(f"Column {name!r} holds lists or objects. Give one value a cell.")
            left_out[name] = "lists or objects"
            continue
        is_kept = keep_all or name == exposure
        if name not in chosen and not is_kept and _holds_keys(reading):
            reading = _as_keys(sheet, reading)
        elif name not in chosen and not is_kept and _holds_typed_postcodes(reading):
            reading = read_category(sheet.study(name))
        if not is_kept and (reason := _why_useless(reading, name in chosen)):
            left_out[name] = reason
            continue
        column = _fit(reading)
        columns.append(column)
        typed[name] = reading.values
        notes += reading.notes
    for reason in dict.fromkeys(left_out.values()):
        notes.append(
            f"Left out as {reason}: {quoted(n for n in left_out if left_out[n] == reason)}."
        )
    frame = pd.DataFrame(typed, sheet.frame.index, copy=False)
    vocabularies = filter(None, (fit_vocabulary(column, typed[column.name]) for column in columns))
    return Inference(Schema(tuple(columns), tuple(vocabularies)), frame, left_out, notes)


def _name_words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_named_id(name: str) -> bool:
    """`store_id` is, but not `n_order_id`: a count keeps the name of what it counted."""
    words = _name_words(name)
    if not _ID_WORDS & {*words[:1], *words[-1:]}:
        return False
    # "num_id" is an identity number, while "num_order_id" is a number of orders.
    starts_as_count = words[0] == "n" or (words[0] in _NUMBER_WORDS and len(words) > 2)
    return not starts_as_count and not _SUMMARY_WORDS & set(words)


def _whole_numbers(reading: Reading) -> pd.Series | None:
    if reading.column.kind != "number":
        return None
    values = reading.values.dropna()
    is_whole = values.dtype.kind in "iu" or bool((values[:1000] % 1 == 0).all())
    return values if is_whole and len(values) else None


def _holds_keys(reading: Reading) -> bool:
    """Numbers that name things: store_id, or recurring ones too long to be measurements."""
    named = _is_named_id(reading.column.name)
    if not named and reading.values.dtype.kind == "f":
        return False
    values = _whole_numbers(reading)
    if values is None or named:
        return values is not None
    too_long = EXACT_INTEGERS <= abs(values.max()) < np.inf
    return too_long and values.nunique() <= len(values) / 2


def _is_named_postcode(name: str) -> bool:
    return bool(_POSTAL_NAME.search(" ".join(_name_words(name))))


def _holds_typed_postcodes(reading: Reading) -> bool:
    """Some are not numbers, such as 73132-1531, and so will some of the next rows' be."""
    column = reading.column
    if not (isinstance(column, Number) and column.stray and _is_named_postcode(column.name)):
        return False
    if (values := _whole_numbers(reading)) is None:
        return False
    lengths = values[:_SAMPLE_ROWS].astype(str).str.len()
    return lengths.value_counts(normalize=True).max() >= _EQUALLY_LONG_SHARE


def _as_keys(sheet: Sheet, numbers: Reading) -> Reading:
    name = numbers.column.name
    keys = read_category(replace(sheet.study(name), series=numbers.values))
    if len(keys.values.cat.categories) <= FEW_LEVELS:
        return keys  # Even a count loses little as so few levels.
    note = f"{name!r} is read as codes. If it holds counts, give it the --kind number."
    return replace(keys, notes=[note])


def _why_useless(reading: Reading, chosen: bool) -> str | None:
    """A column whose kind the user chose is never taken for ids."""
    name, values = reading.column.name, reading.values
    if not values.count():
        return "empty"
    if not values.hasnans and (values == values.iloc[0]).all():
        return "constant"
    if chosen:
        return None
    if reading.column.kind == "category":
        # A postcode that no other row has still shares its first characters.
        is_id = values.nunique() > 0.95 * values.count() and not _is_named_postcode(name)
        return "ids" if is_id else None
    counts_rows = _COUNTER_WORDS & set(_name_words(name)) or name.lower().endswith("id")
    if counts_rows and (whole := _whole_numbers(reading)) is not None and whole.is_unique:
        in_a_run = float(whole.max()) - float(whole.min()) < 1.2 * len(whole)
        return "ids" if in_a_run or name.startswith(UNNAMED) else None
    return None


def _fit(reading: Reading) -> Column:
    column, values = reading.column, reading.values
    if isinstance(column, Number):
        return _fit_number(column, values)
    if isinstance(column, Category):
        levels = _common_levels(values)
        return replace(column, levels=levels, other=True, null_is_none=_null_is_none(values))
    if isinstance(column, Date):
        return _fit_date(column, values)
    if isinstance(column, Text):
        return replace(column, words=_common_words(values), null_is_none=_null_is_none(values))
    return column


def _null_is_none(values: pd.Series) -> bool:
    """`pd.read_csv` turns "None" into a null. Where no cell is missing, that can be undone."""
    return NONE in values.cat.categories and not values.hasnans


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _fit_number(column: Number, values: pd.Series) -> Number:
    """Leave ordinary numbers alone; centre or scale those that float32 would blur or lose."""
    values = values.dropna()
    yes_no = len(values) > 0 and values.iloc[0] in (0, 1) and bool(values.isin([0, 1]).all())
    values = values.iloc[:: max(1, len(values) // _SAMPLE_ROWS)]
    base = 0
    if (numbers := column.floats(values)) is None:
        exact = np.array(parse_distinct(values, column.name, column.parse)[1][:-1] or [0], object)
        base = int(next((number for number in exact if abs(number) < np.inf), 0))
        numbers = (exact - base).astype(float)
    numbers = np.unique(numbers[np.isfinite(numbers)])
    if not len(numbers):
        return column
    low, middle, high = map(float, np.quantile(numbers, [0.1, 0.5, 0.9], method="nearest"))
    centre, spread = base + middle, high / 2 - low / 2
    size, offset = max(abs(base + low), abs(base + high)), 0.0
    if size < 1:  # Scaling up for the bulk must not clip the largest.
        size = min(1.0, max(abs(base + numbers[0]), abs(base + numbers[-1])))
    if 0 < spread < abs(centre) / 1e4:
        # To the spread's own precision, so that no row's value is kept.
        places = -int(np.floor(np.log10(spread)))
        offset, size = round(base + int(middle) if base else middle, places), spread
    ordinary = size == 0 or 1e-5 <= size <= 1e9
    scale = 1.0 if ordinary else 10.0 ** max(-300, int(np.floor(np.log10(size))))
    typical = offset or _rounded(centre, 1 if abs(centre) < 10 else 2)
    return replace(column, offset=offset, scale=scale, typical=typical, yes_no=yes_no)


def _common_levels(values: pd.Series) -> tuple[str, ...]:
    """A level seen once among many teaches nothing, and could be somebody's name."""
    seen = {level: n for level, n in values.value_counts(sort=False).items() if n}
    counts: Counter[str] = Counter()
    for level, usual in usual_spellings(seen).items():
        counts[usual] += seen[level]
    least = 2 if len(counts) > min(FEW_LEVELS, counts.total() / 2) else 1
    ranked = sorted((-count, level) for level, count in counts.items() if count >= least)
    return tuple(level for _, level in ranked[:MAX_LEVELS])


def _fit_date(column: Date, values: pd.Series) -> Date:
    if column.order == CLOCK:
        return replace(column, parts=("hour",))
    seconds = np.unique(column.seconds(values.dropna()))
    if not len(seconds):
        return column
    year = np.datetime64(int(seconds[len(seconds) // 2]), "s").astype("M8[Y]")
    origin = float(year.astype("M8[s]").astype(np.int64))
    features = calendar(seconds[:: max(1, len(seconds) // 100_003)], origin)
    # Until a cycle has come round, its position only repeats the count of days.
    span = np.ptp(features["days"])
    cycles = {"month": 365, "day_of_year": 365, "day": 31, "weekday": 1, "hour": 0}
    parts = [p for p, days in cycles.items() if span > days and np.ptp(features[p]) > 0]
    if column.zone == NO_ZONE and not (seconds % DAY).any():
        column = replace(column, zone=DAYS_ONLY)
    return replace(column, origin=origin, parts=("days", *parts))


def _common_words(values: pd.Series) -> tuple[str, ...]:
    """The words that best split the texts, among those that at least five different ones share."""
    texts = values.cat.categories
    texts = texts[:: max(1, len(texts) // _SAMPLE_ROWS)].tolist()
    counts = Counter(word for text in texts for word in set(split_words(text)))
    balance = {word: min(count, len(texts) - count) for word, count in counts.items()}
    common = sorted((-count, word) for word, count in balance.items() if count >= 5)
    return tuple(word for _, word in common[:MAX_WORDS])


def sentinel_notes(columns: Iterable[tuple[str, pd.Series]]) -> list[str]:
    """Name numbers such as -999 that recur far outside the rest of a column."""
    found: dict[int, list[str]] = {}
    for name, values in columns:
        if values.dtype.kind not in "fi" or not values.count():
            continue
        for end in {values.min(), values.max()}.intersection(_SENTINELS):
            rest = values[values != end].dropna()
            gap = (rest - end).abs().min() if len(rest) else 0
            if values.count() - len(rest) > 1 and gap > abs(end) / 2:
                found.setdefault(int(end), []).append(name)
    return [
        f"{marker} may stand for a missing value in {quoted(names, 3)}. "
        f"If so, give --missing={marker}."
        for marker, names in found.items()
    ]
