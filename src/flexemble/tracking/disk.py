"""Saying which folder is full. The system's error for a failed write seldom does."""

import errno
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UserError

_FULL_CODES = (errno.ENOSPC, errno.EDQUOT)
# NumPy and SQLite give no error number, and MLflow's downloads pass on only the text.
_FULL_MESSAGE = re.compile(
    rf"\d+ requested and \d+ written|database or disk is full|\[Errno {errno.ENOSPC}\]"
)


class DiskFullError(UserError):
    """A folder has no room for what must be written there."""


@contextmanager
def writing_to(*folders: str | Path) -> Iterator[None]:
    """If the block runs out of space, raise DiskFullError for the fullest of these folders."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if not is_disk_full(error):
            raise
        folder = min(map(Path, folders), key=_free_bytes)
        raise DiskFullError(f"There is no space left for {folder}. Free some there.") from error


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno in _FULL_CODES:
        return True
    if _FULL_MESSAGE.search(str(error)):
        return True
    return error.__context__ is not None and is_disk_full(error.__context__)


def _free_bytes(folder: Path) -> int:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(existing).free
