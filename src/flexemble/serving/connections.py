"""Drop clients that hold a connection without using it.

uvicorn times only the pause between two requests. Left alone, it would wait for ever for a
request's headers or for a reply to be read, and would buffer headers and pipelined requests
without limit. The routes see none of that, so the limits go into uvicorn's own HTTP protocol.
"""

import asyncio
from collections import deque
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from .limits import (
    BODY_SECONDS,
    HEADER_SECONDS,
    MAX_HEADER_BYTES,
    MAX_PIPELINED,
    REPLY_SECONDS,
    SHUTDOWN_SECONDS,
    STALL_SECONDS,
)

# Counting ticks costs a request less than a timer of its own would. It also does not blame a
# client for time in which the worker itself stood still.
_TICK_SECONDS = 1.0


def limit_connections() -> None:
    """Call before BentoML's worker configures uvicorn, as it takes no such settings from us."""
    uvicorn.Config = LimitedConfig  # type: ignore[misc, assignment]


class LimitedConfig(uvicorn.Config):
    """uvicorn's settings, with limited connections and a limit on the time it takes to stop."""

    def __init__(self, app: Any, **settings: Any) -> None:
        settings["http"] = LimitedConnection
        settings["ws"] = "none"  # There are no WebSocket routes, and an upgrade would escape us.
        # Both cost every request some time. No route asks who its client is, and BentoML hides
        # uvicorn's access log.
        settings["proxy_headers"] = False
        settings["access_log"] = False
        if settings.get("timeout_graceful_shutdown") is None:
            settings["timeout_graceful_shutdown"] = SHUTDOWN_SECONDS
        super().__init__(app, **settings)


class LimitedConnection(HttpToolsProtocol):
    """One client's connection. Once a second it checks how long the client has kept us waiting."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._unanswered: deque[RequestResponseCycle] = deque()
        self._header_bytes = 0
        self._body_expected = False
        self._stopping = False
        self._seconds_waited = 0
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._abandon_requests()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._header_bytes += len(data)  # The parser's callbacks reset this once headers end.
        super().data_received(data)
        if len(self._unanswered) > MAX_PIPELINED:
            self._drop()
        elif self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too long.")

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._unanswered.append(self.cycle)
        self._header_bytes = 0
        self._body_expected = True

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._header_bytes = 0
        if self._unanswered:  # The body of a refused request earns no more time.
            self._seconds_waited = 0

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._body_expected = False
        self._seconds_waited = 0

    def on_response_complete(self) -> None:
        if self._unanswered:
            self._unanswered.popleft()
        self._seconds_waited = 0
        super().on_response_complete()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._seconds_waited = 0

    def shutdown(self) -> None:
        super().shutdown()
        self._stopping = True

    def _tick(self) -> None:
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)
        allowed = self._seconds_allowed()
        if allowed is None:
            self._seconds_waited = 0
        elif self._seconds_waited < allowed:
            self._seconds_waited += 1
        else:
            self._drop()

    def _seconds_allowed(self) -> int | None:
        """How long the client may take over what we are waiting for. None if we do not time it."""
        # A closing transport stays open until the client has read what is left in it.
        reply_unread = self.flow.write_paused or self.transport.is_closing()
        if self._stopping and (reply_unread or self._body_expected):
            return STALL_SECONDS
        if reply_unread:
            return REPLY_SECONDS
        if self._unanswered:
            return None  # We are working, or the route is reading the body and times that itself.
        if self.timeout_keep_alive_task is not None:
            return None  # Between two requests, which uvicorn times.
        if self._body_expected:
            return BODY_SECONDS  # Many clients read a refusal only after sending the whole body.
        return HEADER_SECONDS

    def _drop(self) -> None:
        self._abandon_requests()
        self.transport.abort()  # Unlike `close`, this does not wait for the client to read.

    def _abandon_requests(self) -> None:
        """uvicorn tells only the newest request, so earlier ones would write to a closed socket."""
        for request in self._unanswered:
            request.disconnected = True
            request.message_event.set()
        self._unanswered.clear()
        self.pipeline.clear()
