"""Keeping signals out of store operations: one that lands in a query can leave SQLite locked."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def undisturbed(deliver: bool) -> Iterator[None]:
    """Hold back one Ctrl-C or SIGTERM during the block, and then `deliver` it or drop it.

    A second one goes straight through, so that a store that hangs cannot trap the user.
    """
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    usual = {number: signal.getsignal(number) for number in numbers}
    usual = {number: handler for number, handler in usual.items() if callable(handler)}
    held: list[int] = []

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def hold(number: int, _: object) -> None:
        held.append(number)
        restore()

    for number in usual:
        signal.signal(number, hold)
    try:
        yield
    finally:
        restore()
    if held and deliver:
        signal.raise_signal(held[0])
