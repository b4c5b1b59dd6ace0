"""Prometheus metrics, summed over a server's workers."""

import os
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, folder: Path) -> None:
        self._registry = CollectorRegistry()
        own: CollectorRegistry | None = self._registry
        if _FOLDER_VARIABLE in os.environ:
            # BentoML gives every server on the machine one folder, and empties it when any starts.
            os.environ[_FOLDER_VARIABLE] = str(folder)
            MultiProcessCollector(self._registry, str(folder))
            own = None
        self._durations = Histogram(
            "flexemble_request_duration_seconds",
            "Time from a prediction request's headers to its reply.",
            ("route", "status"),
            registry=own,
            buckets=_BUCKETS,
        )
        self._rows = Counter(
            "flexemble_predicted_rows", "Rows predicted.", ("model", "version"), registry=own
        )
        self._unfamiliar = Counter(
            "flexemble_unfamiliar_rows",
            "Rows with a cell unlike any in training, by column.",
            ("model", "version", "column", "kind"),
            registry=own,
        )
        # `labels` costs more than the counting does.
        self._series: dict[tuple[str, int], Histogram] = {}
        self._counters: dict[tuple[str, int | None], Counter] = {}

    def count_request(self, route: str, status: int, seconds: float) -> None:
        if (series := self._series.get((route, status))) is None:
            series = self._series[route, status] = self._durations.labels(route, int(status))
        series.observe(seconds)

    def count_rows(self, name: str, version: int | None, rows: int) -> None:
        if (counter := self._counters.get((name, version))) is None:
            counter = self._counters[name, version] = self._rows.labels(name, version or "")
        counter.inc(rows)

    def count_unfamiliar(self, name: str, version: int | None, warning: dict[str, Any]) -> None:
        labels = (name, version or "", warning["column"], warning["kind"])
        self._unfamiliar.labels(*labels).inc(warning["rows"])

    def render(self) -> bytes:
        return generate_latest(self._registry)
