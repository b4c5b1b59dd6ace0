"""However a server is started and stopped, no client keeps its worker alive."""

import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

ENTRY_FOLDER = Path(__file__).parents[2] / "serving"


@pytest.fixture(scope="module")
def model(classifier, tmp_path_factory):
    """Each row of a reply repeats its class, so 200 rows get more than sockets buffer."""
    labels = tuple(letter * 100_000 for letter in "abc")
    folder = tmp_path_factory.mktemp("wordy") / "grades"
    replace(classifier, target=replace(classifier.target, classes=labels)).save(folder)
    return folder


def build_bento(model, home):
    command = [sys.executable, "-m", "flexemble", "build", model]
    tag = subprocess.check_output(command, env=os.environ | {"BENTOML_HOME": str(home)}, text=True)
    return tag.strip()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE  # In a container, orphans may stay so.
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("launcher", "stop_signal"),
    [("flexemble", "SIGKILL"), ("entry file", "SIGTERM"), ("bento", "SIGKILL")],
)
def test_the_worker_ends_despite_a_stalled_client(
    launcher, stop_signal, model, rows, start_server, tmp_path, wait_until
):
    home = tmp_path / "home"
    variables = {"BENTOML_HOME": str(home), "TMPDIR": str(tmp_path)}
    if launcher == "flexemble":
        command = ("flexemble", model)
    elif launcher == "entry file":
        command = ("bentoml", ENTRY_FOLDER)
        variables["FLEXEMBLE_MODEL"] = str(model)
    else:
        command = ("bentoml", build_bento(model, home))
    body = json.dumps(rows[:1] * 200).encode()

    with (
        start_server(*command, folder=tmp_path, **variables) as server,
        socket.create_connection(("127.0.0.1", server.base_url.port), timeout=60) as stalled,
    ):
        (worker,) = psutil.Process(server.process.pid).children()
        (shared,) = tmp_path.glob("flexemble-server-*")
        stalled.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        assert stalled.recv(12) == b"HTTP/1.1 200"
        server.process.send_signal(getattr(signal, stop_signal))
        try:
            wait_until(lambda: has_ended(worker))
        finally:
            if not has_ended(worker):
                worker.kill()
        server.process.wait(60)

    assert not shared.exists()
    log = server.log.read_text()
    assert "Traceback" not in log
    assert "timeout graceful shutdown exceeded" not in log
