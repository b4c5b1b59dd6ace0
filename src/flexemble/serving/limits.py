"""What a client may ask for, how long it may take, and how it is told no."""

from http import HTTPStatus

MAX_BODY_BYTES = 16 * 2**20
MAX_ROWS = 100_000
MAX_EVALUATIONS = 1_000_000  # The predictions that explaining a request's rows may take.
MAX_COLUMNS = 100_000
MAX_DEPTH = 16
# Two bytes of JSON make an empty array, which takes sixty in memory.
MAX_CONTAINERS = 5 * MAX_ROWS
MAX_HEADER_BYTES = 64 * 2**10
MAX_PIPELINED = 32  # Requests on one connection that have no reply yet.
MAX_UNREAD_BYTES = 64 * 2**20  # Replies of one lane that are on their way out.

HEADER_SECONDS = 10
BODY_SECONDS = 60
REPLY_SECONDS = 30  # Without progress. A client that keeps reading may take longer.
STALL_SECONDS = 5  # The same, when other requests or a shutdown are waiting for the client.
SHUTDOWN_SECONDS = 25  # Kubernetes kills a process 30 seconds after asking it to stop.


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


def try_again(reason: str) -> Refusal:
    message = f"{reason} Try again shortly."
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, message, (b"retry-after", b"1"))


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise too_large(f"{MAX_ROWS:,} rows")


def check_bytes(count: int) -> None:
    if count > MAX_BODY_BYTES:
        raise too_large(f"{MAX_BODY_BYTES // 2**20} MiB")
