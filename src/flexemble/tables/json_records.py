"""Records, from JSON or from a list, as frames. A key that a record lacks is a missing cell."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import UserError
from ..runtime.encoding.frames import loose_name
from . import limits
from .delimited import read_line
from .request import Request
from .streams import open_text

# Fewer than of other formats, since each is a Python object, of about 100 bytes with its key.
_BATCH_CELLS = 2**21


def read_json(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    if request.whole:
        with open_text(path, request) as (stream, _):
            yield from frames_of_records(_records(stream))
        return
    names = dict.fromkeys(request.needed(_first_keys(path, request)))
    needs = lru_cache(limits.MAX_COLUMNS)(request.needs)
    rows = request.batch_rows(_BATCH_CELLS)
    with open_text(path, request) as (stream, _):
        records = ({k: v for k, v in record.items() if needs(k)} for record in _records(stream))
        while batch := list(islice(records, rows)):
            names |= dict.fromkeys(chain.from_iterable(batch))
            yield pd.DataFrame(batch, columns=list(names), dtype=object)


def frames_of_records(records: Iterable[Mapping[Any, Any]]) -> Iterator[pd.DataFrame]:
    """Each frame has the keys met so far. The limits are checked before it is built."""
    names: dict[Any, None] = {}
    batch = []
    rows = values = 0
    for record in records:
        if not record.keys() <= names.keys():
            names |= dict.fromkeys(record)
        rows += 1
        values += len(record)
        batch.append(record)
        if len(batch) * len(names) >= _BATCH_CELLS:
            limits.check_shape(rows, len(names))
            limits.check_sparse(rows, len(names), values)
            yield pd.DataFrame(batch, columns=list(names), dtype=object)
            batch = []
    if not names:
        raise UserError("The table is empty.")
    limits.check_shape(rows, len(names))
    limits.check_sparse(rows, len(names), values)
    if batch:
        yield pd.DataFrame(batch, columns=list(names), dtype=object)


def _first_keys(path: Path, request: Request) -> list[str]:
    """The keys up to the record at which each expected one has been met, or else all of them."""
    keys: dict[str, None] = {}
    awaited = set(request.expected_keys)
    # The text is opened again for the rows, which makes the same notes.
    with open_text(path, replace(request, notes=[])) as (stream, _):
        for record in _records(stream):
            new = [key for key in record if key not in keys]
            keys |= dict.fromkeys(new)
            limits.check_shape(0, len(keys))
            awaited -= set(map(loose_name, new))
            if not awaited:
                break
    if not keys:
        raise UserError("The table is empty.")
    return list(keys)


def _records(stream: Any) -> Iterator[dict[str, Any]]:
    """From JSON Lines, or from one JSON array."""
    first = stream.read(1)
    while first.isspace():
        first = stream.read(1)
    is_array = first == "["
    lines = iter(lambda: read_line(stream), "")
    texts = chain([first + (stream.read() if is_array else read_line(stream))], lines)
    for number, text in enumerate(texts, 1):
        if not text.strip():
            continue
        try:
            value = json.loads(text)
        except ValueError as error:
            where = "The file" if is_array else f"Line {number}"
            raise UserError(f"{where} is not JSON ({error}). Write one record a line.") from error
        for record in value if is_array else [value]:
            if not isinstance(record, dict):
                raise UserError(f"Line {number} must hold JSON objects of names and values.")
            yield record
