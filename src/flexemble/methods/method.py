"""What every method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

from ..learners.family import Configuration, Workload
from ..options import SearchOptions
from ..search.loop import Search
from ..selection.choice import CandidateSpec


@dataclass(frozen=True)
class Searched:
    search: Search
    specs: list[CandidateSpec]  # The candidates to make of its trials, the most wanted first.


Method = Callable[[Search, SearchOptions, Workload], Searched]


def untuned(trees: int | None = None, max_depth: int | None = None) -> Configuration:
    """XGBoost as it comes: 100 trees of depth 6, unless limits say less."""
    params = {"trees": min(100, trees or 100), "learning_rate": 0.3}
    return Configuration("xgboost", {**params, "max_depth": min(6, max_depth or 6)})
