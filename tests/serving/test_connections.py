"""Clients that stall, against uvicorn and the real routes on loopback, with the clocks sped up."""

import json
import logging
import socket
import threading
import time
from dataclasses import replace
from http.client import HTTPResponse
from types import SimpleNamespace

import pytest
import uvicorn

from flexemble.serving import connections, lanes, limits, replies
from flexemble.serving.access import Access
from flexemble.serving.app import Routes
from flexemble.serving.metrics import Metrics
from flexemble.serving.release import Release

TICK = 0.02
SMALL_REQUEST = b"GET /model HTTP/1.1\r\nHost: localhost\r\n\r\n"
# Each row of a reply repeats its class, so 200 rows get 20 MB: more than sockets buffer.
LABELS = tuple(letter * 100_000 for letter in "abc")
ROWS = 200


@pytest.fixture
def server(classifier, tmp_path, monkeypatch, caplog, wait_until):
    monkeypatch.delenv("PROMETHEUS_MULTIPROC_DIR", raising=False)
    monkeypatch.setattr(connections, "_TICK_SECONDS", TICK)
    monkeypatch.setattr(replies, "MAX_UNREAD_BYTES", 2**20)
    model = replace(classifier, target=replace(classifier.target, classes=LABELS))
    release = Release(model, "grades", 1)
    routes = Routes(SimpleNamespace(release=release), Metrics(tmp_path), Access())

    async def app(scope, receive, send):
        await routes(scope, receive, send, None)

    config = connections.LimitedConfig(app, lifespan="off", log_config=None, timeout_keep_alive=60)
    running = uvicorn.Server(config)
    listener = socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
    thread.start()
    wait_until(lambda: running.started)
    clients = []

    def connect(sent=b""):
        client = socket.socket()
        clients.append(client)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        client.settimeout(20)
        client.connect(listener.getsockname())
        client.sendall(sent)
        return client

    def stop():
        running.should_exit = True
        thread.join(60)

    yield SimpleNamespace(
        connect=connect, stop=stop, release=release, connections=running.server_state.connections
    )
    monkeypatch.setattr(connections, "STALL_SECONDS", 0)
    stop()
    for client in clients:
        client.close()
    # Among these would be a write to a closed socket, and a shutdown that ran out of time.
    records = caplog.get_records("call") + caplog.get_records("teardown")
    assert not [record for record in records if record.levelno >= logging.ERROR]


def set_limits(monkeypatch, **seconds):
    """Put every limit out of reach but those named, so that no other can close the connection."""
    for name in ("HEADER_SECONDS", "BODY_SECONDS", "REPLY_SECONDS", "STALL_SECONDS"):
        monkeypatch.setattr(connections, name, seconds.get(name, 10**6))


def post_headers(size, route=b"/predict"):
    return (
        b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n" % (route, size)
    )


def large_request(rows):
    body = json.dumps(rows[:1] * ROWS).encode().ljust(lanes.MEDIUM_BYTES + 1)
    return post_headers(len(body)) + body


def medium_request(rows):
    body = json.dumps(rows).encode().ljust(lanes.INLINE_BYTES + 1)
    return post_headers(len(body)) + body


def begin_reply(client):
    """The status and headers. The body is left unread."""
    reply = HTTPResponse(client)
    reply.begin()
    return reply


def count_predictions(reply):
    assert reply.status == 200
    return len(json.load(reply)["predictions"])


def trickle(client):
    """Send a byte at a time until the server drops the connection."""
    with pytest.raises(ConnectionError):
        for _ in range(1000):
            client.sendall(b"a")
            time.sleep(TICK)


@pytest.mark.parametrize("answered_before", [False, True])
@pytest.mark.parametrize("sent", [b"\r\n", b"POST /predict HTTP/1.1\r\nHost: loc"])
def test_unfinished_headers_are_dropped(server, monkeypatch, sent, answered_before):
    set_limits(monkeypatch, HEADER_SECONDS=10)
    client = server.connect()
    if answered_before:
        client.sendall(SMALL_REQUEST)
        begin_reply(client).read()
    client.sendall(sent)
    assert client.recv(1) == b""


def test_a_silent_client_is_dropped(server, monkeypatch):
    set_limits(monkeypatch, HEADER_SECONDS=10)
    assert server.connect().recv(1) == b""


def test_trickling_earns_headers_no_time(server, monkeypatch):
    set_limits(monkeypatch, HEADER_SECONDS=10)
    trickle(server.connect(b"GET /model HTTP/1.1\r\nName: "))


def test_trickling_earns_a_refused_body_no_time(server, monkeypatch):
    set_limits(monkeypatch, BODY_SECONDS=10)
    client = server.connect(post_headers(10_000, b"/nowhere"))
    assert begin_reply(client).status == 404
    trickle(client)


@pytest.mark.parametrize(
    "start",
    [
        b"GET /",
        b"GET /model HTTP/1.1\r\nName: ",
        b"POST /predict HTTP/1.1\r\nContent-Type: application/json\r\n"
        b"Transfer-Encoding: chunked\r\n\r\n0\r\nTrailer: ",
    ],
    ids=["address", "header", "trailer"],
)
def test_endless_headers_are_not_buffered(server, monkeypatch, start):
    set_limits(monkeypatch)
    client = server.connect(start)
    with pytest.raises(ConnectionError):
        client.sendall(b"a" * 2**25)


def test_pipelined_requests_are_answered_up_to_a_limit(server, monkeypatch):
    set_limits(monkeypatch)
    request = b"GET /nowhere HTTP/1.1\r\nHost: localhost\r\n\r\n"
    last = b"GET /nowhere HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    client = server.connect(request * (limits.MAX_PIPELINED - 1) + last)
    with client.makefile("rb") as received:
        assert received.read().count(b"HTTP/1.1 404") == limits.MAX_PIPELINED
    assert server.connect(request * (limits.MAX_PIPELINED + 1)).recv(1) == b""


def test_slow_work_and_pauses_between_requests_are_not_stalls(server, monkeypatch, rows):
    set_limits(monkeypatch, HEADER_SECONDS=10, BODY_SECONDS=10, REPLY_SECONDS=10)
    answer = server.release.answer

    def answer_slowly(question):
        time.sleep(25 * TICK)
        return answer(question)

    server.release.answer = answer_slowly
    client = server.connect(medium_request(rows))
    assert count_predictions(begin_reply(client)) == len(rows)
    time.sleep(25 * TICK)
    client.sendall(SMALL_REQUEST)
    assert begin_reply(client).status == 200


@pytest.mark.parametrize("following", [b"", SMALL_REQUEST], ids=["alone", "pipelined"])
def test_an_unread_reply_is_dropped_and_makes_room(
    server, monkeypatch, rows, wait_until, following
):
    set_limits(monkeypatch, REPLY_SECONDS=30)
    stalled = begin_reply(server.connect(large_request(rows) + following))
    assert stalled.status == 200
    wait_until(lambda: not server.connections)
    assert count_predictions(begin_reply(server.connect(large_request(rows)))) == ROWS


def test_unread_replies_stop_their_lane_and_no_other(server, monkeypatch, rows):
    set_limits(monkeypatch)
    monkeypatch.setattr(replies, "STALL_SECONDS", 0.1)
    clients = [server.connect(large_request(rows)) for _ in range(6)]
    answers = sorted(map(begin_reply, clients), key=lambda reply: reply.status)
    assert [reply.status for reply in answers] == [200, 429, 429, 429, 429, 429]
    assert answers[-1].headers["retry-after"] == "1"
    assert count_predictions(begin_reply(server.connect(medium_request(rows)))) == len(rows)

    assert count_predictions(answers[0]) == ROWS
    assert count_predictions(begin_reply(server.connect(large_request(rows)))) == ROWS


def test_a_slow_reader_gets_its_reply_and_the_next_client_waits(server, monkeypatch, rows):
    set_limits(monkeypatch, REPLY_SECONDS=40)
    monkeypatch.setattr(replies, "STALL_SECONDS", 40 * TICK)
    slow = begin_reply(server.connect(large_request(rows)))
    waiting = server.connect(large_request(rows))
    received = 0
    while piece := slow.read(2**18):  # About 80 ticks in all, which is twice either limit.
        received += len(piece)
        time.sleep(TICK)
    assert received == int(slow.headers["content-length"])
    assert count_predictions(begin_reply(waiting)) == ROWS


def test_stopping_drops_stalled_clients_and_finishes_work(server, monkeypatch, rows, wait_until):
    set_limits(monkeypatch, STALL_SECONDS=5)
    unread = begin_reply(server.connect(large_request(rows)))
    assert unread.status == 200
    server.connect(post_headers(100) + b"[")
    server.connect(b"POST /pre")
    answer = server.release.answer
    working = threading.Event()

    def answer_last(question):
        working.set()
        wait_until(lambda: len(server.connections) == 1)
        return answer(question)

    server.release.answer = answer_last
    patient = server.connect(medium_request(rows))
    assert working.wait(60)
    stopping = threading.Thread(target=server.stop)
    stopping.start()
    assert count_predictions(begin_reply(patient)) == len(rows)
    stopping.join()
