"""Size and latency: what a whole model costs, and what a limit leaves for its members."""

import json
from time import perf_counter

import numpy as np

from ..evaluation.fit import Cost
from ..runtime.encoding import Schema, Target
from ..runtime.model import Model

SPREAD_BYTES = 6_000  # At most, for the model that makes intervals wider where errors are larger.
# Members run slower together than alone, as they push each other out of the processor's cache.
LATENCY_MARGIN = 1.4


def overhead(schema: Schema) -> Cost:
    """The manifest's size, and the time to encode and blend a row, roughly."""
    return Cost(
        len(json.dumps(schema.to_dict())) + 1000, 0.015 + 0.001 * len(schema.feature_levels)
    )


def affords_spread(limit: Cost, target: Target) -> bool:
    """Under a tight size limit, intervals have one width for all rows."""
    return not target.classes and limit.size >= 10 * SPREAD_BYTES


def member_limit(limit: Cost, schema: Schema, target: Target) -> Cost:
    fixed = overhead(schema)
    size = limit.size - fixed.size - SPREAD_BYTES * affords_spread(limit, target)
    latency = (limit.latency_ms - fixed.latency_ms) / LATENCY_MARGIN
    return Cost(max(size, 1), max(latency, 1e-6))


def one_row_ms(model: Model) -> float:
    record = {column.name: column.example for column in model.schema.columns}
    times = []
    for _ in range(51):
        started = perf_counter()
        model.predict(record)
        times.append(perf_counter() - started)
    return 1e3 * float(np.median(times))
