"""Files at prediction time, read a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError
from ..options.table import ReadOptions
from ..runtime.encoding import Column, Schema
from ..runtime.encoding.columns import Number
from ..runtime.encoding.frames import locate, loose_name, parse_distinct
from .request import Request, print_notes
from .sources import read_frames
from .spelling import OTHER_MARK, cast_numbers, file_decimal


def read_batches(
    path: Any,
    schema: Schema,
    keep: Sequence[str] = (),
    options: ReadOptions | None = None,
    target: Column | None = None,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Frames of the schema's columns, fit to encode, each with the `keep` columns as written.

    The `target` is added to those if the file has it.

    Columns have the names asked for, and the index numbers the rows through from 0. What was
    assumed or skipped is printed to standard error.
    """
    names = [column.name for column in schema.columns]
    expected = {loose_name(name): name for name in [*keep, *names]}
    request = Request(
        options or ReadOptions.parse(),
        tuple(expected.values()),
        whole=False,
        schema=schema,
        optional=(target.name,) if target else (),
    )
    numbers = [column for column in schema.columns if isinstance(column, Number)]
    decimal: str | None = request.options.decimal
    for frame in read_frames(path, request):
        print_notes(request.notes)
        used = frame.iloc[:, locate(names, frame.columns, of_model=True)].set_axis(names, axis=1)
        kept = frame.iloc[:, [locate([name], frame.columns)[0] for name in keep]]
        decimal = decimal or _decimal_of(used, numbers, request.separator)
        kept = kept.set_axis(list(keep), axis=1)
        if target and loose_name(target.name) in map(loose_name, frame.columns):
            cells = frame.iloc[:, locate([target.name], frame.columns)].set_axis(
                [target.name], axis=1
            )
            mark = decimal or (
                _decimal_of(cells, [target], request.separator)
                if isinstance(target, Number)
                else None
            )
            kept = kept.assign(**spell_out(cells, Schema((target,)), mark))
        yield spell_out(used, schema, decimal), kept
    print_notes(request.notes)


def _decimal_of(frame: pd.DataFrame, numbers: list[Number], separator: str | None) -> str | None:
    try:
        return file_decimal(frame[[column.name for column in numbers]], separator)
    except UserError:
        if any(column.decimal == "," for column in numbers):
            return ","  # Both the semicolons and the training table point to it.
        raise


def spell_out(frame: pd.DataFrame, schema: Schema, decimal: str | None) -> pd.DataFrame:
    """Turn the number columns' text into numbers.

    Like its separator, a file's decimal mark is its own. The saved one serves where none shows.
    """
    as_text = {name for name, dtype in frame.dtypes.items() if dtype.kind in "OU"}
    numbers = [c for c in schema.columns if isinstance(c, Number) and c.name in as_text]
    if not numbers:
        return frame
    columns = dict(frame.items())
    for column in numbers:
        series = cast_numbers(columns[column.name], decimal or column.decimal)
        if decimal and series.dtype.kind in "OU":
            spelled = replace(column, decimal=decimal, thousands=OTHER_MARK[decimal])
            codes, parsed = parse_distinct(series, column.name, spelled.parse)
            exact = any(type(number) is int for number in parsed)
            series = pd.Series(np.array(parsed, object if exact else float)[codes], frame.index)
        columns[column.name] = series
    return pd.DataFrame(columns, frame.index, copy=False)
