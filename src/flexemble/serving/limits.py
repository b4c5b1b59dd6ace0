"""What one request may ask for, and how it is told no."""

from http import HTTPStatus

MAX_BODY_BYTES = 16 * 2**20
MAX_ROWS = 100_000
MAX_COLUMNS = 100_000
MAX_DEPTH = 16
# Two bytes of JSON make an empty array, which takes sixty in memory.
MAX_CONTAINERS = 5 * MAX_ROWS
BODY_SECONDS = 60


class Refusal(Exception):
    """A request that gets a status of its own. Any `UserError` gets 400."""

    def __init__(self, status: HTTPStatus, message: str, *headers: tuple[bytes, bytes]) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def too_large(limit: str) -> Refusal:
    return Refusal(
        HTTPStatus(413),
        f"A request may hold at most {limit}. Split it, or use `flexemble predict` for a file.",
    )


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise too_large(f"{MAX_ROWS:,} rows")


def check_bytes(count: int) -> None:
    if count > MAX_BODY_BYTES:
        raise too_large(f"{MAX_BODY_BYTES // 2**20} MiB")
