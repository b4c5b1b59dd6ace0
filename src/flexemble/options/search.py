"""Options that say what to search for, for how long, and within which limits."""

from collections.abc import Callable, Sized
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, InstanceOf, field_validator, model_validator

from .decision import DecisionOptions
from .table import Text

Method = Literal[
    "auto", "flexible", "ensemble", "traditional", "holistic", "incremental", "cowe", "cowe-ith"
]
DEFAULT_TIME_BUDGET = 60.0
MOST_QUANTILES = 21  # Each needs trees of its own.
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
    "quantiles": ("flexible", "ensemble"),
    "monotone": ("flexible", "ensemble"),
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


class SearchOptions(DecisionOptions):
    method: Method = Field("auto", description="What to search for.")
    metric: str | Callable | None = Field(
        None,
        description="For numbers: rmse (default), mse, mae, r2, rmsle, mape, poisson, tweedie or "
        "gamma. For classes: logloss (default), brier, error, accuracy, balanced_accuracy, f1, auc "
        "or average_precision. In Python, also a function of true and predicted values.",
    )
    quantiles: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        [],
        max_length=MOST_QUANTILES,
        json_schema_extra={"nargs": "+"},
        description="Predict these quantiles, such as 0.1 0.5 0.9, trained on pinball loss.",
    )
    monotone: dict[Text, Literal["increasing", "decreasing"]] = Field(
        {}, description="COLUMN=increasing or COLUMN=decreasing, on every input. Repeatable."
    )
    time_budget: float | None = Field(
        None, gt=0, description="Seconds for the whole run. Default: 60."
    )
    trials: int | None = Field(
        None, ge=1, le=1_000_000, description="Search this many trials instead; repeatable by seed."
    )
    trial_timeout: float = Field(1800, gt=0, description="Seconds after which a trial is killed.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the folds and every search.")
    folds: Any = Field(
        None,
        description="From 2 to 100; in Python, also a scikit-learn splitter. "
        "Default: chosen from the table's size and the budget.",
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

    @field_validator("families", "quantiles", mode="before")
    @classmethod
    def _split_list(cls, given: Any) -> Any:
        """`mlflow run` gives one text for all."""
        items = [given] if isinstance(given, str | float) else given
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return " ".join(items).replace(",", " ").split()
        return items

    @field_validator("quantiles")
    @classmethod
    def _sort_quantiles(cls, levels: list[float]) -> list[float]:
        return sorted(set(levels))

    @field_validator("monotone", mode="before")
    @classmethod
    def _spell_directions(cls, given: Any) -> Any:
        """The boosting libraries write them as 1 and -1."""
        if not isinstance(given, dict):
            return given
        signs = {"1": "increasing", "+1": "increasing", "-1": "decreasing"}
        return {name: signs.get(str(way), str(way).lower()) for name, way in given.items()}

    @field_validator("folds")
    @classmethod
    def _check_folds(cls, given: Any) -> Any:
        if given is None or hasattr(given, "get_n_splits"):
            return given
        if not str(given).removesuffix(".0").isdecimal() or not 2 <= float(given) <= 100:
            raise ValueError("give a whole number from 2 to 100, or a scikit-learn splitter")
        return int(float(given))

    @model_validator(mode="before")
    @classmethod
    def _imply_metric(cls, values: dict[str, Any]) -> dict[str, Any]:
        quantiles = values.get("quantiles", ())
        has_quantiles = not isinstance(quantiles, Sized) or len(quantiles) > 0
        if values.get("metric") is None and has_quantiles:
            return {**values, "metric": "pinball"}
        if values.get("metric") is None and values.get("exposure") is not None:
            return {**values, "metric": "poisson"}
        return values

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
        if bool(self.quantiles) != (self.metric == "pinball"):
            raise ValueError("quantiles are scored by the metric pinball, and only they are.")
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
    def splitter(self) -> Any:
        return None if isinstance(self.folds, int) else self.folds

    @property
    def fold_count(self) -> int | None:
        return self.folds if isinstance(self.folds, int) else None

    @property
    def wants_booster(self) -> bool:
        return self.search in BOOSTER_METHODS

    @property
    def seconds(self) -> float | None:
        """The time budget in force, or None where trials are counted instead."""
        return None if self.trials else self.time_budget or DEFAULT_TIME_BUDGET
