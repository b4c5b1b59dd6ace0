"""What a search may choose about time: for a trend, and for any other member."""

from dataclasses import dataclass

from ...problem.rows import Rows
from ..fit import Params
from ..space import SWITCH, Choice, Range, Space


@dataclass(frozen=True)
class TrendSettings:
    """The defaults did best on the later rows of nine public tables."""

    multiplies: bool = False  # Effects multiply rather than add. The target is then never negative.
    memory: float = 0.25  # About how far back the level looks, in horizons.
    slope_share: float = 0.5  # Of the recent slope, that is carried forward.
    covariates: bool = True  # Whether the other columns enter, linearly.


def has_trends(rows: Rows) -> bool:
    return rows.timeline is not None and not rows.classes


def usual_trends(rows: Rows) -> dict[str, Params]:
    """One that follows recent rows closely, and one that keeps to the long run."""
    multiplies = rows.target.non_negative
    return {
        "nimble": {
            "multiplies": multiplies,
            "memory": 0.25,
            "slope_share": 0.5,
            "covariates": True,
        },
        "steady": {
            "multiplies": multiplies,
            "memory": 1.0,
            "slope_share": 0.5,
            "covariates": False,
        },
    }


def trend_space(rows: Rows) -> Space:
    return {
        "multiplies": SWITCH if rows.target.non_negative else Choice((False,)),
        "memory": Range(0.08, 4, log=True),
        "slope_share": Range(0, 1),
        "covariates": SWITCH,
    }


def time_space(rows: Rows) -> Space:
    """The first option of each is what a member does unless it is told otherwise."""
    if rows.timeline is None:
        return {}
    space: Space = {"clocks": Choice(("held", "hidden")), "half_life": Choice((None, 1, 3, 10))}
    if has_trends(rows):
        space["trend"] = Choice((None, *usual_trends(rows).values()))
    return space
