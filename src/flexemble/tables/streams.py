"""A text file, compressed or not, as a stream of characters."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import pyarrow as pa
from charset_normalizer import from_bytes

from ..errors import UserError
from . import limits
from .request import Request

_BLOCK = 2**20
# Single-byte encodings cannot be told apart by a stray degree sign, so only one is on offer.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def _open_archive(file: BinaryIO) -> Any:
    archive = zipfile.ZipFile(file)
    names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
    if len(names) != 1:
        raise UserError(f"The archive holds {len(names)} files. Unpack the one with the table.")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # A password, or a method that Python lacks.
        raise UserError(f"Cannot unpack the archive: {error}.") from error


DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_archive,
    ".zst": lambda file: pa.input_stream(file, compression="zstd"),
}


@contextmanager
def _open_bytes(path: Path) -> Iterator[tuple[BinaryIO, Any]]:
    """The file, and its unpacked contents."""
    with path.open("rb") as file:
        opener = DECOMPRESSORS.get(path.suffix.lower())
        with opener(file) if opener else file as stream:
            yield file, stream


@contextmanager
def open_text(path: Path, request: Request) -> Iterator[tuple[TextIO, int]]:
    """The stream and its line count. The limits are checked first, with nothing kept in memory."""
    packed = path.stat().st_size
    limits.check_size(packed, packed, request.whole)
    unpacked, lines, sample = 0, 0, b""
    with _open_bytes(path) as (file, stream):
        while block := stream.read(_BLOCK):
            unpacked += len(block)
            lines += block.count(b"\n") or block.count(b"\r")
            limits.check_size(unpacked, file.tell(), request.whole)
            limits.check_shape(lines - 1 if request.whole else 0, 0)
            if not sample and not block.isascii():
                sample = block
    encoding = request.options.encoding or _encoding(sample, path)
    if encoding == "cp1252" and not request.options.encoding:
        request.notes.append("Read the text as Windows-1252; --encoding names another.")
    with _open_bytes(path) as (_, stream):
        yield io.TextIOWrapper(stream, encoding), lines


def _encoding(sample: bytes, path: Path) -> str:
    # A full block may start or end inside a character; an ASCII byte is never inside one.
    if len(sample) == _BLOCK and b"\0" not in sample:
        sample = sample.strip(bytes(range(128, 256)))
    # No match is too messy to accept: a table of codes is not prose.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    for encoding in _ENCODINGS:
        if encoding in fitting:
            return "utf-8-sig" if encoding == "utf_8" else encoding
    raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, or give --encoding.")
