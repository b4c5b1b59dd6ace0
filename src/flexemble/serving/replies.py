"""Send replies, and bound the memory of those that their clients have not read yet."""

import asyncio
import time
from dataclasses import dataclass

from starlette.types import Send

from .limits import MAX_UNREAD_BYTES, STALL_SECONDS, try_again

Headers = list[tuple[bytes, bytes]]

_PIECE_BYTES = 256 * 2**10
_POLL_SECONDS = 0.02


class Outbox:
    """The replies of one lane that are on their way out. For the event loop's use only."""

    def __init__(self) -> None:
        self._unread_bytes = 0
        self._last_progress = time.monotonic()

    async def wait_for_room(self) -> None:
        """Wait while the outbox is full and its clients are reading. Refuse if they are not."""
        while self._unread_bytes > MAX_UNREAD_BYTES:
            if time.monotonic() - self._last_progress > STALL_SECONDS:
                raise try_again("Too many earlier replies have not been read by their clients.")
            await asyncio.sleep(_POLL_SECONDS)

    async def deliver(self, reply: Reply, send: Send) -> None:
        """Return once the client has taken all but the last piece, or has been disconnected."""
        size = len(reply.body)
        self._unread_bytes += size
        self._last_progress = time.monotonic()
        try:
            await reply.send_headers(send)
            # uvicorn buffers all of a piece, but accepts the next only when the client has read it.
            for start in range(0, size, _PIECE_BYTES):
                end = start + _PIECE_BYTES
                piece = reply.body[start:end]
                await send({"type": "http.response.body", "body": piece, "more_body": end < size})
                self._last_progress = time.monotonic()
                await asyncio.sleep(0)  # Lets other requests in, and uvicorn notice a disconnect.
        finally:
            self._unread_bytes -= size


@dataclass(slots=True)
class Reply:
    """An answer to a request. One that may be large names the outbox that it counts against."""

    status: int
    headers: Headers
    body: bytes
    outbox: Outbox | None = None

    async def send(self, send: Send) -> None:
        if self.outbox is not None:
            await self.outbox.deliver(self, send)
        else:
            await self.send_headers(send)
            await send({"type": "http.response.body", "body": self.body})

    async def send_headers(self, send: Send) -> None:
        headers = [*self.headers, (b"content-length", b"%d" % len(self.body))]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
