"""For a table in time order: the usual first configurations again, each coping with change."""

from collections.abc import Mapping

from ..learners.family import Configuration
from ..learners.fit import Params
from ..learners.time.settings import has_trends, usual_trends
from ..problem.rows import Rows


def time_variants(firsts: Mapping[str, Params], rows: Rows) -> list[tuple[int, Configuration]]:
    """Ranked like the families' own. `firsts` holds each family's first configuration."""
    if rows.timeline is None:
        return []
    changes: list[tuple[int, str, Params]] = [
        (22, "lightgbm", {"half_life": 3, "clocks": "hidden"}),
        (81, "spline", {"half_life": 3, "clocks": "hidden"}),
        (91, "catboost", {"half_life": 3}),
    ]
    if has_trends(rows):
        trends = usual_trends(rows)
        changes += [
            (12, "lightgbm", {"trend": trends["nimble"], "clocks": "hidden"}),
            (13, "lightgbm", {"trend": trends["steady"], "clocks": "hidden"}),
            (71, "network", {"trend": trends["steady"], "clocks": "hidden"}),
            (82, "forest", {"trend": trends["steady"], "clocks": "hidden"}),
        ]
    return [
        (rank, Configuration(family, {**firsts[family], **change}))
        for rank, family, change in changes
        if family in firsts
    ]
