"""Where a request's work is done, so that large requests do not hold up small ones."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any, TypeVar

from .limits import Refusal

T = TypeVar("T")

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

    def __enter__(self) -> None:
        if not self._free:
            message = f"Too many {self._name} requests are waiting. Try again shortly."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, message, (b"retry-after", b"1"))
        self._free -= 1

    def __exit__(self, *_: object) -> None:
        self._free += 1

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
