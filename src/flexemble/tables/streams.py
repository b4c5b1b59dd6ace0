"""A text file, compressed or not, as a stream of characters."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any, BinaryIO, TextIO

import pyarrow as pa
from charset_normalizer import from_bytes

from ..errors import UserError
from . import limits
from .request import Request

_BLOCK = 2**20
# Single-byte encodings cannot be told apart by a stray degree sign, so only one is on offer.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_NOT_ASCII = bytes(range(128, 256))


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


def unpacked_name(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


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
                # A full block may end inside a character.
                cut = len(block) == _BLOCK and b"\0" not in block
                sample = block.rstrip(_NOT_ASCII) if cut else block
    if not (encoding := request.options.encoding):
        # No chunk is scored as prose, since a table of codes is none: what decodes is accepted.
        match = from_bytes(
            sample, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, or give --encoding.")
        if (encoding := match.encoding) == "cp1252":
            request.notes.append("Read the text as Windows-1252; --encoding names another.")
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    with _open_bytes(path) as (_, stream):
        yield io.TextIOWrapper(stream, "utf-8-sig" if is_utf8 else encoding), lines
