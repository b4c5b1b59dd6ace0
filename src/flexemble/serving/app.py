"""The routes, as an ASGI layer in front of BentoML's application.

BentoML's middleware and router cost several times what a booster's prediction does. So BentoML
keeps the lifespan, the health checks and its static files, and the rest is answered here.
"""

import asyncio
import json
import logging
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from time import perf_counter
from typing import Any

import orjson
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import UserError
from . import lanes, openapi
from .access import Access
from .handover import Watcher
from .limits import BODY_SECONDS, MAX_BODY_BYTES, Refusal, check_bytes
from .metrics import Metrics
from .payloads import CSV, JSON, Question, media_type, read_invocation, read_predict
from .release import Release
from .replies import Headers, Reply

_PREDICTION_ROUTES = {
    "/predict": (read_predict, (JSON,)),
    "/invocations": (read_invocation, (JSON, CSV)),
}
# Probes carry no token. The first two are MLflow's names for them.
_PROBES = {"/ping": "/readyz", "/health": "/readyz"} | {
    path: path for path in ("/readyz", "/livez", "/healthz")
}
_JSON_TYPE = (b"content-type", JSON)
_log = logging.getLogger(__name__)


class Routes:
    """One worker's answers to everything that needs the model."""

    def __init__(self, watcher: Watcher, metrics: Metrics, access: Access) -> None:
        self._watcher = watcher
        self._metrics = metrics
        self._access = access
        self._medium = lanes.Lane("medium", lanes.MEDIUM_PLACES)
        self._large = lanes.Lane("large", lanes.LARGE_PLACES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send, bentoml: ASGIApp) -> None:
        path = scope["path"]
        if path in _PROBES:
            return await bentoml({**scope, "path": _PROBES[path]}, receive, send)
        if path.startswith("/static_content/"):
            return await bentoml(scope, receive, send)
        start = perf_counter()
        # Taken once, so that a promotion cannot come between a request and its reply.
        release = self._watcher.release
        try:
            headers = dict(scope["headers"])
            if path != "/":  # The page is the same for every model, and asks for the token.
                self._access.check_request(headers, (scope.get("server") or ("localhost",))[0])
            if path in _PREDICTION_ROUTES:
                reply = await self._predict(scope, headers, receive, release)
            elif path == "/schema.json":  # What BentoML's own clients start from.
                return await bentoml(scope, receive, send)
            else:
                reply = await self._show(scope, release)
        except Exception as error:
            reply = _explain(error)
        if reply.status not in (401, 403) and path != "/":
            reply.headers += release.headers
        if path in _PREDICTION_ROUTES:
            self._metrics.count_request(path, reply.status, perf_counter() - start)
        return await reply.send(send)

    async def _predict(
        self, scope: Scope, headers: dict[bytes, bytes], receive: Receive, release: Release
    ) -> Reply:
        if scope["method"] != "POST":
            raise _wrong_method("POST")
        reader, accepted = _PREDICTION_ROUTES[scope["path"]]
        kind = media_type(headers.get(b"content-type", b""), accepted)
        declared = int(headers.get(b"content-length", 0))
        check_bytes(declared)
        read = partial(reader, kind=kind, query=scope["query_string"], columns=release.columns)

        body = _Body(receive)
        if declared <= lanes.INLINE_BYTES and await body.read(lanes.INLINE_BYTES):
            question = read(body.take())
            seconds = release.seconds(release.predictions_for(question))
            if seconds <= release.seconds(1) + lanes.INLINE_SECONDS:
                return self._answer(release, question)
            lane = self._medium if seconds <= lanes.MEDIUM_SECONDS else self._large
            with lane:
                return await lane.run(self._answer, release, question)

        medium = declared <= lanes.MEDIUM_BYTES and await body.read(lanes.MEDIUM_BYTES)
        # A large body is read only once it has a place, which bounds the memory of all of them.
        try:
            with (lane := self._medium if medium else self._large):
                await body.read()
                return await lane.run(
                    lambda: self._answer_unless_large(release, read(body.take()), medium)
                )
        except _LargeAfterAll as large:
            with self._large:
                return await self._large.run(self._answer, release, large.question)

    def _answer_unless_large(self, release: Release, question: Question, is_medium: bool) -> Reply:
        if release.predictions_for(question) > len(question.rows) and is_medium:
            raise _LargeAfterAll(question)
        return self._answer(release, question)

    def _answer(self, release: Release, question: Question) -> Reply:
        results = release.answer(question)
        body = _to_json(results)
        self._metrics.count_rows(release.name, release.version, len(question.rows))
        for warning in results.get("warnings", ()):
            self._metrics.count_unfamiliar(release.name, release.version, warning)
        return Reply(200, [_JSON_TYPE], body)

    async def _show(self, scope: Scope, release: Release) -> Reply:
        pages: dict[str, tuple[Headers, Callable[[], bytes]]] = {
            "/": (list(openapi.PAGE_HEADERS), lambda: openapi.PAGE),
            "/docs.json": (
                [_JSON_TYPE],
                lambda: _to_json(openapi.specification(release, bool(self._access.token))),
            ),
            "/model": ([_JSON_TYPE], lambda: _to_json(release.describe())),
            "/metrics": (
                [(b"content-type", CONTENT_TYPE_PLAIN_0_0_4.encode())],
                self._metrics.render,
            ),
        }
        if scope["path"] not in pages:
            routes = ", ".join([*_PREDICTION_ROUTES, *pages])
            raise Refusal(HTTPStatus.NOT_FOUND, f"There is no such route. Try {routes}.")
        if scope["method"] not in ("GET", "HEAD"):
            raise _wrong_method("GET, HEAD")
        headers, render = pages[scope["path"]]
        return Reply(200, headers, await asyncio.to_thread(render))


class _LargeAfterAll(Exception):
    """A body of medium size asks for explanations, which take thousands of predictions a row."""

    def __init__(self, question: Question) -> None:
        self.question = question


class _Body:
    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._parts: list[bytes] = []
        self._size = 0
        self._complete = False
        # A client that stalls must not keep its place in a lane.
        self._deadline = asyncio.get_running_loop().time() + BODY_SECONDS

    async def read(self, up_to: int = MAX_BODY_BYTES) -> bool:
        """Whether the whole body came within `up_to` bytes."""
        try:
            async with asyncio.timeout_at(self._deadline):
                while not self._complete and self._size <= up_to:
                    self._add(await self._receive())
        except TimeoutError:
            message = f"The body did not arrive within {BODY_SECONDS} seconds."
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, message, (b"connection", b"close")) from None
        return self._size <= up_to

    def _add(self, message: Message) -> None:
        if message["type"] == "http.disconnect":
            raise UserError("The connection closed before the body ended.")
        self._parts.append(message.get("body", b""))
        self._size += len(self._parts[-1])
        self._complete = not message.get("more_body")
        check_bytes(self._size)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _to_json(document: dict[str, Any]) -> bytes:
    # orjson writes null for NaN and infinity, where the standard library writes invalid JSON.
    return orjson.dumps(document)


def _wrong_method(allowed: str) -> Refusal:
    message = f"This route takes {allowed}."
    return Refusal(HTTPStatus.METHOD_NOT_ALLOWED, message, (b"allow", allowed.encode()))


def _explain(error: Exception) -> Reply:
    """Errors take MLflow's shape."""
    headers, message = [_JSON_TYPE], str(error)
    if isinstance(error, Refusal):
        status = error.status
        headers += error.headers
    elif isinstance(error, UserError):
        status = HTTPStatus.BAD_REQUEST
    else:
        _log.error("A request failed.", exc_info=error)
        status, message = HTTPStatus.INTERNAL_SERVER_ERROR, "The server failed. See its log."
    # Not orjson: the message may quote half a surrogate pair.
    body = json.dumps({"error_code": status.name, "message": message}).encode()
    return Reply(status.value, headers, body)
