"""What a search may choose about time, for a member of any family."""

from dataclasses import asdict, dataclass

from ...problem.rows import Rows
from ..fit import Params
from ..space import Choice, Space


@dataclass(frozen=True)
class TrendSettings:
    """The defaults did best on the later rows of nine public tables."""

    multiplies: bool = False  # Effects multiply rather than add. The target is then never negative.
    memory: float = 0.25  # About how far back the level looks, in horizons.
    slope_share: float = 0.5  # Of the recent slope, that is carried forward.
    covariates: bool = True  # Whether the other columns enter, linearly.


def looks_only_ahead(rows: Rows) -> bool:
    return rows.timeline is not None and rows.timeline.looks_only_ahead


def trends_for(rows: Rows) -> dict[str, Params]:
    """Those worth trying, by name. Classes have none, and a trend keeps no constraint."""
    if not looks_only_ahead(rows) or rows.classes or rows.monotone:
        return {}
    multiplies = rows.target.non_negative
    trends = {
        "nimble": TrendSettings(multiplies),
        "steady": TrendSettings(multiplies, memory=1.0, covariates=False),
        "flat": TrendSettings(multiplies=False, slope_share=0.0),
        "bold": TrendSettings(multiplies, memory=0.12, slope_share=1.0),
    }
    return {name: asdict(settings) for name, settings in trends.items()}


def time_space(rows: Rows) -> Space:
    """The first option of each is what a member does unless it is told otherwise."""
    if not looks_only_ahead(rows):
        return {}
    space: Space = {"clocks": Choice(("held", "hidden")), "half_life": Choice((None, 1, 3, 10))}
    if trends := trends_for(rows):
        space["trend"] = Choice((None, *trends.values()))
    return space
