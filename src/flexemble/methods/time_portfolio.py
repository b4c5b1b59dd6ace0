"""For a table in time order: the first booster again, in each way of coping with change."""

from ..learners.family import Configuration
from ..learners.fit import Params
from ..learners.time.settings import looks_only_ahead, trends_for
from ..problem.rows import Rows

# A booster on a nimble trend is the best single member of most tables, so it goes before all.
_TREND_RANKS = {"nimble": 5, "steady": 12, "flat": 51}
_RECENT_ROWS_RANK = 22


def time_variants(first: Configuration, rows: Rows) -> list[tuple[int, Configuration]]:
    """Ranked like the families' own. The same variants of other families added nothing."""
    if not looks_only_ahead(rows):
        return []
    changes: dict[int, Params] = {_RECENT_ROWS_RANK: {"half_life": 3}}
    if trends := trends_for(rows):
        changes |= {rank: {"trend": trends[name]} for name, rank in _TREND_RANKS.items()}
    return [
        (rank, Configuration(first.family, {**first.params, "clocks": "hidden", **change}))
        for rank, change in changes.items()
    ]
