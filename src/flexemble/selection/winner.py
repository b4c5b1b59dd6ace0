"""Which candidate is registered."""

from collections.abc import Sequence

from ..errors import UserError
from ..learners.export import Footprint
from ..problem.metrics import Metric
from .records import Candidate

TIE = 1e-4  # Losses this close, relatively, count as equal.


def rank(
    candidates: Sequence[Candidate], metric: Metric, limit: Footprint, wanted: str | None
) -> list[Candidate]:
    """By score, with the winner first: `wanted` if it meets the limits, else the best."""

    def loss(candidate: Candidate) -> float:
        return 1 - candidate.score if metric.higher_is_better else candidate.score

    ranked = sorted(candidates, key=loss)
    allowed = [candidate for candidate in ranked if candidate.within_limits]
    if not allowed:
        nearest = min(ranked, key=lambda c: Footprint(c.size, c.latency_ms).times(limit))
        raise UserError(
            f"No model meets the limits. The nearest is {nearest.name}, at {nearest.size:,} "
            f"bytes and {nearest.latency_ms:.3f} ms a row. Raise max_size or max_latency_ms."
        )
    tied = [c for c in allowed if loss(c) <= loss(allowed[0]) * (1 + TIE)]
    winner = next((c for c in allowed if c.name == wanted), min(tied, key=lambda c: c.size))
    return [winner, *(candidate for candidate in ranked if candidate is not winner)]
