"""Servers on loopback, and load on them from wrk. Used by benchmarks/serving.py."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

# Requests take turns, because one repeated row would flatter trees.
SCRIPT = """
local requests, at = {}, 0
init = function(args)
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
request = function() at = at % #requests + 1 return requests[at] end
done = function(summary, latency)
  local e = summary.errors
  io.write(string.format("\\n[%d, %d, %d, %d, %d, %d]\\n", summary.requests, summary.duration,
    latency:percentile(50), latency:percentile(99), latency.max,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@dataclass
class Load:
    requests: int
    rate: float
    p50_ms: float
    p99_ms: float
    max_ms: float
    errors: int
    cpu_us: float  # The server's, per request.


@dataclass
class Server:
    url: str
    process: psutil.Process
    folder: Path

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self.family()) / 1e6

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.family())

    def post(self, route: str, body: object) -> object:
        reply = httpx.post(self.url + route, json=body, timeout=120, trust_env=False, verify=False)
        return reply.raise_for_status().json()

    def load(self, route: str, bodies: list, connections: int, seconds: int) -> Load:
        script, lines = self.folder / "load.lua", self.folder / "bodies"
        script.write_text(SCRIPT)
        lines.write_text("\n".join(map(json.dumps, bodies)))
        flags = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "-s", script]
        before = self.cpu_seconds()
        output = subprocess.check_output(["wrk", *flags, self.url + route, "--", lines], text=True)
        cpu = self.cpu_seconds() - before
        requests, duration, *latencies, errors = json.loads(output.splitlines()[-1])
        milliseconds = [microseconds / 1e3 for microseconds in latencies]
        rate = 1e6 * requests / duration
        return Load(requests, rate, *milliseconds, errors, 1e6 * cpu / max(requests, 1))


@contextmanager
def serving(*command: object, folder: Path, **variables: str):
    """Run `python -m COMMAND --host 127.0.0.1 --port FREE` until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    log = folder / f"{port}.log"
    with log.open("wb") as output:
        process = psutil.Popen(
            [sys.executable, "-m", *map(str, command), "--host", "127.0.0.1", "--port", str(port)],
            cwd=folder,
            env=os.environ | variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    server = Server(f"http://127.0.0.1:{port}", process, folder)
    try:
        deadline = time.monotonic() + 120
        while True:
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command} did not start:\n{log.read_text()}")
            with suppress(httpx.TransportError):
                httpx.get(f"{server.url}/ping", timeout=60, trust_env=False, verify=False)
                break
            time.sleep(0.2)
        yield server
    finally:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            family = server.family()
            os.killpg(process.pid, signal.SIGINT)
            for survivor in psutil.wait_procs(family, timeout=15)[1]:
                survivor.kill()
