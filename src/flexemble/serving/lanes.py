"""Where a request's work is done, so that large requests do not hold up small ones."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .limits import try_again
from .replies import Outbox, Reply

# Work this small is done on the event loop: handing it to a thread would cost a good part of it.
INLINE_BYTES = 16 * 2**10
INLINE_SECONDS = 0.002  # On top of what one row takes, which is always done there.
# Past either of these, a request is large and waits only for other large ones.
MEDIUM_BYTES = 256 * 2**10
MEDIUM_SECONDS = 0.1
MEDIUM_PLACES = 128
LARGE_PLACES = 16


class Lane:
    """A thread with a bounded queue. `with lane:` holds a place. For the event loop's use only."""

    def __init__(self, name: str, places: int) -> None:
        self._name = name
        self._free = places
        self._thread = ThreadPoolExecutor(1, f"{name}-requests")
        self._turn = asyncio.Lock()
        self._outbox = Outbox()

    def __enter__(self) -> None:
        if not self._free:
            raise try_again(f"Too many {self._name} requests are waiting.")
        self._free -= 1

    def __exit__(self, *_: object) -> None:
        self._free += 1

    async def run(self, work: Callable[..., Reply], *arguments: Any) -> Reply:
        """Make a reply in the lane's thread, once there is room to keep it until it is read."""
        # Requests queue here and not in the thread, so that each sees the reply before its own.
        async with self._turn:
            await self._outbox.wait_for_room()
            reply = await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        reply.outbox = self._outbox
        return reply
