"""Size and latency: what a whole model costs, and what a limit leaves for its members."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..learners.export import Footprint, median_ms
from ..problem.rows import Rows
from ..runtime.blend import Blend
from ..runtime.encoding import Target
from ..runtime.member import Member, Predictor
from ..runtime.model import Model
from ..runtime.profile import Profile
from ..runtime.reference import Reference
from ..tables import TrainingTable

SPREAD_BYTES = 6_000  # At most, for the model that makes intervals wider where errors are larger.
BLEND_BYTES = 1300  # The manifest's entries for the members, their weights and the intervals.
BLENDING_MS = 0.02
FEATURE_MS = 0.001  # To encode one.
# Members run slower together than alone, as they push each other out of the processor's cache.
LATENCY_MARGIN = 1.4
TIMED_ROWS = 51


def empty_model(table: TrainingTable, rows: Rows, monotone: Mapping[str, str]) -> Model:
    """What all candidates share: a model with no members yet."""
    reference = Reference.of(table.schema, table.features)
    profile = Profile.of(
        table.schema, table.features, rows.timeline.clocks if rows.timeline else ()
    )
    return Model(
        table.schema,
        rows.target,
        [],
        Blend(()),
        reference=reference,
        monotone=monotone,
        profile=profile,
    )


def with_members(empty: Model, members: Sequence[Predictor]) -> Model:
    """A model that reads no terms neither saves its vocabularies nor looks words up."""
    reads_terms = any(isinstance(member, Member) and member.extractor for member in members)
    schema = empty.schema if reads_terms else empty.schema.without_terms()
    return replace(empty, schema=schema, members=members)


def overhead(empty: Model) -> Footprint:
    """What a model costs without its members and their vocabularies, roughly."""
    latency = BLENDING_MS + FEATURE_MS * len(empty.schema.feature_levels)
    return Footprint(BLEND_BYTES + with_members(empty, []).size, latency)


def affords_spread(limit: Footprint, target: Target) -> bool:
    """Under a tight size limit, intervals have one width for all rows."""
    return not target.classes and limit.size >= 10 * SPREAD_BYTES


def member_limit(limit: Footprint, empty: Model) -> Footprint:
    fixed = overhead(empty)
    size = limit.size - fixed.size
    if affords_spread(limit, empty.target):
        size -= SPREAD_BYTES
    latency = (limit.latency_ms - fixed.latency_ms) / LATENCY_MARGIN
    return Footprint(max(size, 1), max(latency, 1e-6))


def one_row_ms(model: Model) -> float:
    record = model.schema.example
    return median_ms(model.answer, [record] * TIMED_ROWS)
