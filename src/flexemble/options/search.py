"""Options that say what to search for, for how long, and within which limits."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import Field, InstanceOf, field_validator, model_validator

from .base import OptionGroup

Method = Literal[
    "auto", "flexible", "ensemble", "traditional", "holistic", "incremental", "cowe", "cowe-ith"
]
DEFAULT_TIME_BUDGET = 60.0
THESIS_METHODS = ("traditional", "holistic", "incremental")
PAPER_METHODS = ("cowe", "cowe-ith")
BOOSTER_METHODS = ("flexible", *THESIS_METHODS)
# An option that is not listed here serves every search.
SEARCHES_THAT_USE = {
    "sampler": (*THESIS_METHODS, *PAPER_METHODS),
    "scenario": BOOSTER_METHODS,
    "ranges": BOOSTER_METHODS,
    "rounding": THESIS_METHODS,
    "tree_groups": ("holistic",),
    "without": ("flexible",),
    "max_splits": ("flexible",),
    "members": ("ensemble",),
    "families": ("ensemble",),
}


@dataclass(frozen=True)
class CustomMember:
    """A scikit-learn estimator offered to the ensemble, with a space to tune it in.

    In `space`, a list gives the choices, `(low, high)` a range (of integers if both ends are),
    and `(low, high, "log")` a logarithmic one.
    """

    name: str
    estimator: Any
    space: dict[str, Any] = field(default_factory=dict)


class SearchOptions(OptionGroup):
    method: Method = Field("auto", description="What to search for.")
    metric: str | None = Field(None, description="Default: rmse, or logloss for classes.")
    time_budget: float | None = Field(
        None, gt=0, description="Seconds for the whole run. Default: 60."
    )
    trials: int | None = Field(
        None, ge=1, le=1_000_000, description="Search this many trials instead; repeatable by seed."
    )
    trial_timeout: float = Field(1800, gt=0, description="Seconds after which a trial is killed.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the folds and every search.")
    folds: int | None = Field(
        None, ge=2, le=100, description="Default: chosen from the table's size and the budget."
    )
    max_trees: int | None = Field(
        None, ge=1, le=10_000, description="Ask for one booster of at most this many rounds."
    )
    max_splits: int | None = Field(
        None, ge=1, le=100_000, description="Ask for one booster of at most this many splits."
    )
    max_depth: int | None = Field(
        None,
        ge=1,
        le=64,
        description="The deepest a tree may be. Default for a booster: 6; 8 with only max-splits.",
    )
    max_size: int | None = Field(None, ge=1, description="The most bytes that predicting may need.")
    max_latency_ms: float | None = Field(
        None, gt=0, description="The slowest one-row prediction, encoding included."
    )
    sampler: Literal["tpe", "random", "grid"] | None = Field(
        None, description="How a published method draws trials. Default: tpe."
    )
    scenario: int | None = Field(
        None, ge=1, le=4, description="Which of the thesis's parameter sets a booster tunes."
    )
    ranges: dict[str, tuple[float, float]] = Field(
        {},
        serialization_alias="range",
        description="A booster parameter to tune, as NAME=LOW:HIGH. Repeatable.",
    )
    rounding: float | None = Field(
        None, gt=0, description="Round a published booster search's values to this step."
    )
    tree_groups: int | None = Field(
        None, ge=1, description="Holistic search: groups of trees that share a configuration."
    )
    without: list[Literal["sizes", "ramps", "refit", "regrow", "teacher"]] = Field(
        [], description="A refinement that our own booster search must not use. Repeatable."
    )
    families: list[str] = Field(
        [],
        json_schema_extra={"nargs": "+"},
        description="The only kinds of member to try, such as lightgbm linear. Default: all.",
    )
    members: list[InstanceOf[CustomMember]] = Field(
        [], exclude=True, description="Your own ensemble members (Python only)."
    )
    jobs: int | None = Field(None, ge=1, description="Cores to use. Default: all available.")
    scheduler: str | None = Field(None, description="Run trials on this Dask scheduler.")
    device: Literal["cpu", "cuda"] = Field("cpu", description="Where XGBoost trains.")

    @field_validator("families", mode="before")
    @classmethod
    def _split_families(cls, given: Any) -> Any:
        """`mlflow run` gives one text for all."""
        names = [given] if isinstance(given, str) else given
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return " ".join(names).replace(",", " ").split()
        return given

    @model_validator(mode="after")
    def _check_search(self) -> Self:
        if self.time_budget and self.trials:
            raise ValueError("Give time_budget or trials, not both.")
        if self.max_trees and self.method in ("ensemble", "cowe", "cowe-ith"):
            raise ValueError(f"max_trees asks for one booster, but {self.method} blends several.")
        for name, searches in SEARCHES_THAT_USE.items():
            if getattr(self, name) and self.search not in searches:
                raise ValueError(
                    f"{name} has no effect on the {self.search} search. "
                    f"It is for the methods {', '.join(searches)}."
                )
        if self.sampler == "grid" and not self.method.startswith("cowe"):
            raise ValueError("The grid sampler is for the methods cowe and cowe-ith.")
        return self

    @property
    def search(self) -> str:
        """The method, with `auto` settled."""
        if self.method != "auto":
            return self.method
        return "flexible" if self.max_trees or self.max_splits else "ensemble"

    @property
    def wants_booster(self) -> bool:
        return self.search in BOOSTER_METHODS

    @property
    def seconds(self) -> float | None:
        """The time budget in force, or None where trials are counted instead."""
        return None if self.trials else self.time_budget or DEFAULT_TIME_BUDGET
