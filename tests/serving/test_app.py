"""What a running server cannot be made to show on cue: where work runs, and slow or failed work."""

import asyncio
import threading
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

from flexemble.runtime.blend import Blend
from flexemble.serving import app
from flexemble.serving.access import Access
from flexemble.serving.metrics import Metrics
from flexemble.serving.release import Release


@dataclass
class Witness:
    """A member that notes its thread, and holds calls of many rows until it is let go."""

    value: float = 0.0
    threads: list = field(default_factory=list)
    holding: threading.Event = field(default_factory=threading.Event)
    let_go: threading.Event = field(default_factory=threading.Event)

    def predict(self, features):
        self.threads.append(threading.current_thread().name)
        if len(features) >= 1000:
            self.holding.set()
            assert self.let_go.wait(60)
        return np.full((len(features), 1), self.value)


@pytest.fixture
def worker(regressor, tmp_path, monkeypatch):
    monkeypatch.delenv("PROMETHEUS_MULTIPROC_DIR", raising=False)
    member = Witness()
    release = Release(replace(regressor, members=[member], blend=Blend()), "houses", 1)
    routes = app.Routes(SimpleNamespace(release=release), Metrics(tmp_path), Access())
    transport = httpx.ASGITransport(lambda *arguments: routes(*arguments, None))
    client = httpx.AsyncClient(transport=transport, base_url="http://localhost")
    return SimpleNamespace(member=member, release=release, post=client.post)


@pytest.mark.parametrize(
    ("row_seconds", "count", "thread"),
    [(1e-5, 20, "Main"), (0.01, 1, "Main"), (1e-3, 20, "medium"), (0.01, 20, "large")],
)
def test_the_work_decides_where_a_request_runs(worker, rows, row_seconds, count, thread):
    worker.release.seconds = lambda rows: rows * row_seconds
    assert asyncio.run(worker.post("/predict", json=rows[:1] * count)).status_code == 200
    assert worker.member.threads[-1].startswith(thread)


def test_smaller_requests_pass_a_large_one(worker, rows):
    async def overtake():
        row = {**rows[0], "unused": "x" * 300}
        large = asyncio.create_task(worker.post("/predict", json=[row] * 1000))
        assert await asyncio.to_thread(worker.member.holding.wait, 60)
        replies = [await worker.post("/predict", json=[row] * count) for count in (1, 100)]
        assert not large.done()
        worker.member.let_go.set()
        return [*replies, await large]

    assert [len(r.json()["predictions"]) for r in asyncio.run(overtake())] == [1, 100, 1000]


def test_a_stalled_body_times_out(worker, monkeypatch):
    async def stall():
        yield b"["
        await asyncio.Event().wait()

    monkeypatch.setattr(app, "BODY_SECONDS", 0.01)
    asked = worker.post("/predict", content=stall(), headers={"content-type": "application/json"})
    assert asyncio.run(asked).status_code == 408


def test_replies_stay_json_when_the_model_fails(worker, rows):
    worker.member.value = np.nan
    assert asyncio.run(worker.post("/predict", json=rows[0])).json()["predictions"] == [None]
    worker.member.threads = None
    reply = asyncio.run(worker.post("/predict", json=rows[0]))
    assert reply.status_code == 500
    assert reply.json()["message"] == "The server failed. See its log."
