"""CSV, TSV and space-separated text, as frames of strings."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ..errors import UserError
from . import limits
from .layout import SAMPLE_ROWS, UNNAMED, count_expected, find_layout
from .request import Request
from .signs import is_blank, is_comment, is_footnote
from .streams import open_text

# Where two fit equally, the earlier wins: 1,5;2,5 is two numbers.
_SEPARATORS = "\t;|, "
_BLOCK = 8 * 2**20
_LIMIT_LOCK = Lock()
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')


def read_delimited(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    with open_text(path, request) as (stream, line_count):
        head = _head(stream)
        if any("\0" in line for line in head):
            raise UserError(f"{path} holds NUL bytes. If it is UTF-16, give --encoding utf-16-le.")
        hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
        if hint:
            head[0] = "\n"
        with _long_cells():
            separator = request.options.separator or (
                hint[1] if hint else _separator(head, request)
            )
            reader = _reader(head, separator)
            rows, starts = [], [0]
            for row in reader:
                limits.check_shape(0, len(row))
                rows.append(row)
                starts.append(reader.line_num)
        request.separator = separator
        layout = find_layout(rows, request)
        limits.check_shape(line_count - 1 if request.whole else 0, len(layout.names))
        line = starts[layout.start]
        footnotes: list[int] = []
        for block in _blocks("".join(head[line:]), stream):
            yield (
                _parse(block, line, separator, layout.names, footnotes)
                .to_pandas(types_mapper=pd.ArrowDtype)
                .set_axis(layout.names, axis=1)
            )
            line += block.count("\n")
    if footnotes:
        request.notes.append(f"Skipped {len(footnotes)} line(s) of notes below the table.")


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell for a moment. It is shared by the whole process."""
    with _LIMIT_LOCK:
        before = csv.field_size_limit()
        csv.field_size_limit(max(before, limits.MAX_LINE))
        try:
            yield
        finally:
            csv.field_size_limit(before)


def read_line(stream: TextIO) -> str:
    line = stream.readline(limits.MAX_LINE + 1)
    if len(line) > limits.MAX_LINE:
        raise UserError(f"A line is past the limit of {limits.MAX_LINE:,} characters.")
    return line


def _head(stream: TextIO) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < SAMPLE_ROWS and (size < 2**19 or len(lines) < 5):
        if not (line := read_line(stream)):
            break
        lines.append(line)
        size += len(line)
    return lines


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(lines: list[str], request: Request) -> str:
    """The one that uncovers the expected names, else that cuts the most lines to one width."""
    if (
        not request.whole
        and lines
        and 1 == len(request.expected) == count_expected(lines[:1], request)
    ):
        return "\t"  # The one column that a model needs is all there is, commas and all.
    scores = {}
    for separator in _SEPARATORS:
        rows = [row for row in _reader(lines, separator) if row and not is_comment(row)]
        width, count = Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (1, 0)
        limits.check_shape(0, width if separator != " " else 0)
        names = max(
            (count_expected(r, request) for r in rows[:20] if len(r) >= width - 1), default=0
        )
        scores[separator] = names, count / len(rows) if width > 1 else 0, width
    best = max(scores, key=lambda separator: scores[separator][:2])
    aligned = scores[" "][:2] == scores[best][:2] and scores[" "][2] > scores[best][2]
    if best == "\t" and aligned and any("  " in line for line in lines):
        return " "
    if best == " " and scores[","][1] > 0.9 and not scores[" "][0]:
        return ","  # A space after each comma.
    # Spaces also part the words of a single column.
    enough = 0.8 if best == " " and not re.search(r"\d", lines[-1]) else 0.5
    return best if scores[best][0] or scores[best][1] > enough else ","


def _blocks(start: str, stream: TextIO) -> Iterator[str]:
    """Runs of whole lines that do not end inside a quoted cell. There is always a first."""
    block = start + stream.read(_BLOCK)
    while True:
        parts = [block, read_line(stream)]
        quotes, extra = ('"' in block and block.count('"')) + parts[1].count('"'), 0
        while quotes % 2 and extra < _BLOCK and (line := read_line(stream)):
            parts.append(line)
            quotes += line.count('"')
            extra += len(line)
        yield "".join(parts)
        if not (block := stream.read(_BLOCK)):
            return


def _parse(
    block: str, lines_before: int, separator: str, names: list[str], footnotes: list[int]
) -> pa.Table:
    """Arrow takes the blocks where each line is plainly one row; the csv module takes the rest."""
    keys = [str(position) for position in range(len(names))]
    # In a table of one column, an empty line is a row whose value is missing.
    body = block.removesuffix("\n") if len(names) == 1 else block.rstrip("\n")
    odd_quotes = '"' in body and (body.count('"') % 2 or f'{separator} "' in body)
    if body and separator != " " and not odd_quotes and not footnotes:
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader((body + "\n").encode()),
                arrow_csv.ReadOptions(column_names=keys, block_size=_BLOCK // 2 + 2**18),
                arrow_csv.ParseOptions(delimiter=separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            )
        except pa.ArrowInvalid:
            pass
        else:
            if table.num_rows == body.count("\n") + 1:
                return table
    with _long_cells():
        rows = list(_checked_rows(body, lines_before, separator, names, footnotes)) if block else []
    columns = zip(*rows, strict=True) if rows else [()] * len(keys)
    return pa.table([pa.array(column, pa.string()) for column in columns], keys)


def _checked_rows(
    body: str, lines_before: int, separator: str, names: list[str], footnotes: list[int]
) -> Iterator[list[str]]:
    """`footnotes` gathers the line numbers of remarks, which no row may follow."""
    width = len(names)
    named = max((i + 1 for i, name in enumerate(names) if not name.startswith(UNNAMED)), default=0)
    lines = [line + "\n" for line in body.split("\n")]
    reader = _reader(lines, separator)
    # Only the strict mode finds stray quotes. It would refuse a space after a closing one too.
    unspaced = lines if separator == " " else (line.replace(" ", "") for line in lines)
    quote_check = _reader(unspaced, separator, strict=True)
    line, above = lines_before + 1, list[str]()
    try:
        for row in reader:
            next(quote_check, None)
            fits = (width == 1 or named <= len(row)) and all(map(is_blank, row[width:]))
            if fits and not footnotes:
                yield row[:width] + [""] * (width - len(row))
            elif not all(map(is_blank, row)) and not is_comment(row):
                alone = all(map(is_blank, row[1:]))
                if not (alone and is_footnote(row[0], [] if footnotes else above, width)):
                    line, cells = (footnotes[0], 1) if footnotes and fits else (line, len(row))
                    raise UserError(
                        f"Line {line} has {cells} cell(s) where the table has {width} columns. "
                        f"Correct or remove it, quote any cell that holds {separator!r}, or give "
                        "the right --separator."
                    )
                footnotes.append(line)
            line, above = lines_before + reader.line_num + 1, row
    except csv.Error as error:
        raise UserError(
            f'Line {line} has a stray or unclosed quote ({error}). Write one inside a cell as "".'
        ) from error
