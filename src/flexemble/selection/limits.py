"""Size and latency: what a whole model costs, and what a limit leaves for its members."""

import json

from ..learners.export import Footprint, median_ms
from ..runtime.encoding import Schema, Target
from ..runtime.model import Model

SPREAD_BYTES = 6_000  # At most, for the model that makes intervals wider where errors are larger.
MANIFEST_BYTES = 1000  # Besides the schema.
BLENDING_MS = 0.015
FEATURE_MS = 0.001  # To encode one.
# Members run slower together than alone, as they push each other out of the processor's cache.
LATENCY_MARGIN = 1.4
TIMED_ROWS = 51


def overhead(schema: Schema) -> Footprint:
    """What a model costs without its members, roughly."""
    size = MANIFEST_BYTES + len(json.dumps(schema.to_dict()))
    return Footprint(size, BLENDING_MS + FEATURE_MS * len(schema.feature_levels))


def affords_spread(limit: Footprint, target: Target) -> bool:
    """Under a tight size limit, intervals have one width for all rows."""
    return not target.classes and limit.size >= 10 * SPREAD_BYTES


def member_limit(limit: Footprint, schema: Schema, target: Target) -> Footprint:
    fixed = overhead(schema)
    size = limit.size - fixed.size
    if affords_spread(limit, target):
        size -= SPREAD_BYTES
    latency = (limit.latency_ms - fixed.latency_ms) / LATENCY_MARGIN
    return Footprint(max(size, 1), max(latency, 1e-6))


def one_row_ms(model: Model) -> float:
    record = {column.name: column.example for column in model.schema.columns}
    return median_ms(model.predict, [record] * TIMED_ROWS)
