"""Turning a fit into a saved member, which must agree with the library that trained it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from ..problem.rows import Rows
from ..runtime.member import Member, Predictor
from .fit import Fit
from .onnx.graph import Graph
from .wrapped import OnEffects

PROBE_ROWS = 256
MISSING_SHARE = 0.15  # Of the cells of every second probe.
TOLERANCE = 1e-4  # Outputs are of order one, and float32 sums over thousands of trees drift.
TIMED_ROWS = 21
SWEPT_ROWS = 24
MONOTONE_TOLERANCE = 1e-6  # For rounding.


@dataclass(frozen=True)
class Footprint:
    """A model's size in bytes and its time for one row, or the most that they may be."""

    size: float = np.inf
    latency_ms: float = np.inf

    @classmethod
    def total(cls, parts: Iterable[Footprint]) -> Footprint:
        parts = list(parts)
        return cls(sum(part.size for part in parts), sum(part.latency_ms for part in parts))

    def within(self, limit: Footprint) -> bool:
        return self.size <= limit.size and self.latency_ms <= limit.latency_ms

    def times(self, limit: Footprint) -> float:
        """How many times the limit this is, by the worse of size and latency."""
        return max(self.size / limit.size, self.latency_ms / limit.latency_ms)


NO_LIMIT = Footprint()


def export(fit: Fit) -> Member:
    """Raises ArithmeticError if the graph and the library disagree."""
    if isinstance(fit, OnEffects):
        return Member(export(fit.inner).graph, extractor=fit.extractor.member.graph)
    graph = Graph(fit.rows.feature_count)
    member = Member(graph.finish(fit.write(graph)), fit.xgboost_file())
    probes = _probes(fit.rows, graph)
    saved = member.predict(probes.features)
    expected = fit.predict(probes)
    if saved.shape != expected.shape or not np.allclose(saved, expected, TOLERANCE, TOLERANCE):
        raise ArithmeticError("the saved form does not predict what the library does")
    for feature in np.flatnonzero(fit.rows.monotone).tolist():
        _check_direction(member, probes, feature)
    return member


def _check_direction(member: Member, probes: Rows, feature: int) -> None:
    """Sweep the feature over the values in the probes, which lie at the trees' thresholds too."""
    values = np.unique(probes.features[:, feature])
    values = np.concatenate([[-1e18], values[~np.isnan(values)], [1e18]])
    swept = np.repeat(probes.features[:SWEPT_ROWS, None], len(values), axis=1)
    swept[:, :, feature] = values
    outputs = member.predict(swept.reshape(-1, probes.feature_count))
    outputs = outputs[:, -probes.loss.margin_count :].reshape(len(swept), len(values), -1)
    against = -probes.direction(feature) * np.diff(outputs, axis=1)
    if (against > MONOTONE_TOLERANCE * (1 + np.abs(outputs[:, 1:]))).any():
        raise ArithmeticError("the saved form breaks a monotone constraint")


def measure(member: Predictor, rows: Rows) -> Footprint:
    # The rows differ, because one repeated row would flatter trees.
    timed = rows.take(np.linspace(0, len(rows) - 1, TIMED_ROWS).astype(int))
    latency = median_ms(member.predict, timed.inputs[:, None])
    if not isinstance(member, Member):
        return Footprint(0, latency)
    # Only a model with an extractor keeps its vocabularies.
    vocabularies = rows.term_columns if member.extractor else ()
    return Footprint(member.size + sum(column.saved_bytes for column in vocabularies), latency)


def median_ms(predict: Callable[[Any], object], rows: Iterable[Any]) -> float:
    times = []
    for row in rows:
        started = perf_counter()
        predict(row)
        times.append(perf_counter() - started)
    return 1e3 * float(np.median(times))


def _probes(rows: Rows, graph: Graph) -> Rows:
    """Real rows, with cells made missing, or set at and beside the trees' thresholds."""
    rng = np.random.default_rng(0)
    probes = rows.take(rng.integers(len(rows), size=PROBE_ROWS))
    features = probes.features
    numeric = np.flatnonzero(np.array(rows.levels) == 0)
    for columns, cuts in graph.thresholds:
        # LightGBM marks zero and "missing or not" with cuts that are no real values.
        real = np.isin(columns, numeric) & (np.abs(cuts) > 1e-30) & (np.abs(cuts) < 1e30)
        if real.any():
            picks = rng.choice(np.flatnonzero(real), size=2 * PROBE_ROWS)
            # Towards zero, itself or its double: just below, at or just above a positive cut.
            towards = cuts[picks] * rng.integers(3, size=len(picks)).astype(np.float32)
            values = np.nextafter(cuts[picks], towards)
            features[rng.integers(PROBE_ROWS, size=len(picks)), columns[picks]] = values
    every_second = features[::2]
    every_second[rng.random(every_second.shape) < MISSING_SHARE] = np.nan
    return replace(probes, features=features)
