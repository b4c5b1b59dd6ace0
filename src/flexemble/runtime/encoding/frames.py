"""Finding columns in a frame or record, and applying a cell parser to a whole column."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from reprlib import Repr
from typing import Any
from unicodedata import normalize

import numpy as np

from ...errors import UserError
from .cells import CellError

_SHORT = Repr()
_SHORT.maxstring = _SHORT.maxother = 60


def tidy_name(name: Any) -> str:
    return normalize("NFC", str(name)).replace("\ufeff", "").strip()


def loose_name(name: Any) -> str:
    """What two spellings of a name share if they differ only in case, spaces or underscores."""
    return "".join(tidy_name(name).casefold().replace("_", " ").split())


def locate(
    wanted: Iterable[str], given: Iterable[Any], where: str = "The table", of_model: bool = False
) -> list[int]:
    """The position in `given` of each wanted name. An exact match beats a loose one.

    With `of_model`, the wanted names are a model's, so a typo is to be sought among the given.
    """
    wanted, names = list(wanted), [tidy_name(name) for name in given]
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    taken = set(wanted)
    for position, name in enumerate(names):
        exact.setdefault(name, []).append(position)
        if name not in taken:
            loose.setdefault(loose_name(name), []).append(position)
    found = {name: exact.get(tidy_name(name)) or loose.get(loose_name(name), []) for name in wanted}
    if absent := [name for name in found if not found[name]]:
        spare = [name[:200] for name in names[:20_000] if name not in taken]
        nearest = get_close_matches(absent[0], spare, n=1)
        if not nearest:
            hint = f"It has: {quoted(names, 20)}."
        elif of_model:
            hint = f"Check the spelling: it has {quoted(nearest)}, not {quoted(absent[:1])}."
        else:
            hint = f"Did you mean {quoted(nearest)}?"
        raise UserError(f"{where} has no column {quoted(absent)}. {hint}")
    if repeated := [name for name in found if len(found[name]) > 1]:
        raise UserError(f"{where} has more than one column named {quoted(repeated)}. Rename one.")
    return [found[name][0] for name in wanted]


def quoted(values: Iterable[Any], most: int = 8) -> str:
    """A short list for a message."""
    values = list(values)
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return (", ".join(map(_SHORT.repr, values[:most])) or "nothing") + rest


def bad_cell(row: int, name: str, value: Any, error: CellError) -> UserError:
    return UserError(f"Row {row + 1}, column {name!r}: {quoted([value])} {error}.")


def is_frame(rows: Any) -> bool:
    return hasattr(rows, "iloc") or hasattr(rows, "to_pandas")


def as_pandas(frame: Any) -> Any:
    """A pandas frame from a pandas, Polars or Arrow one, with no integer rounded."""
    if hasattr(frame, "iloc"):
        return frame
    table = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
    return table.to_pandas(integer_object_nulls=True, date_as_object=False)


def row_number(rows: Any, position: int) -> int:
    """Where a row stood, from 0, in the table that `rows` was cut from."""
    label = rows.index[position]
    return int(label) if isinstance(label, int | np.integer) else position


def distinct(series: Any) -> tuple[np.ndarray, list[Any]]:
    """Codes, and the values they index, which include the missing one."""
    import pandas as pd

    if series.dtype == object and pd.api.types.infer_dtype(series) != "string":
        # Hashing would take True for 1, and fail on a list.
        return np.arange(len(series)), series.tolist()
    codes, values = pd.factorize(series)
    return np.where(codes < 0, len(values), codes), [*values.astype(object).tolist(), None]


def parse_distinct(
    series: Any, name: str, parse: Callable[[Any], Any], tally: Any = None
) -> tuple[np.ndarray, list[Any]]:
    """Codes, and what `parse` makes of each distinct value. Raises UserError for a bad cell.

    `tally` is the result of `distinct`, where the caller has it already.
    """
    codes, values = tally or distinct(series)
    parsed: list[Any] = []
    try:
        for value in values:
            parsed.append(parse(value))
    except CellError as error:
        row = row_number(series, int(np.argmax(codes == len(parsed))))
        raise bad_cell(row, name, values[len(parsed)], error) from None
    return codes, parsed
