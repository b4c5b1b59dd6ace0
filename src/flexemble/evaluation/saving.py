"""Turning a fit into a saved member, which must agree with the library that trained it."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from ..export.graph import Graph
from ..problem.problem import Rows
from ..runtime.member import Member, Predictor
from .fit import Cost, Fit

PROBE_ROWS = 256
TOLERANCE = 1e-4  # Outputs are of order one, and float32 sums over thousands of trees drift.


def export(fit: Fit) -> Member:
    graph = Graph(len(fit.rows.levels))
    member = Member(graph.finish(fit.write(graph)), fit.native())
    probes = _probes(fit.rows, graph)
    saved, expected = member.predict(probes.features), fit.predict(probes)
    if saved.shape != expected.shape or not np.allclose(saved, expected, TOLERANCE, TOLERANCE):
        raise ArithmeticError("the saved form does not predict what the library does")
    return member


def measure(member: Predictor, features: np.ndarray) -> Cost:
    """Rows differ, because one repeated row would flatter trees."""
    times = []
    for position in np.linspace(0, len(features) - 1, 21).astype(int):
        row, started = np.array(features[position : position + 1]), perf_counter()
        member.predict(row)
        times.append(perf_counter() - started)
    return Cost(member.size if isinstance(member, Member) else 0, 1e3 * float(np.median(times)))


def _probes(rows: Rows, graph: Graph) -> Rows:
    """Real rows, with cells made missing (as unseen levels are) or set at and beside thresholds."""
    rng = np.random.default_rng(0)
    probes = rows.take(rng.integers(len(rows), size=PROBE_ROWS))
    features = probes.features
    numeric = np.flatnonzero(np.array(rows.levels) == 0)
    for columns, cuts in graph.thresholds:
        # LightGBM marks zero and "missing or not" with cuts that are no real values.
        real = np.isin(columns, numeric) & (np.abs(cuts) > 1e-30) & (np.abs(cuts) < 1e30)
        if real.any():
            picks = rng.choice(np.flatnonzero(real), size=2 * PROBE_ROWS)
            towards = cuts[picks] * rng.integers(3, size=len(picks)).astype(np.float32)
            values = np.nextafter(cuts[picks], towards)
            features[rng.integers(PROBE_ROWS, size=len(picks)), columns[picks]] = values
    features[::2][rng.random(features[::2].shape) < 0.15] = np.nan
    return replace(probes, features=features)
