"""Options that say when a classifier of two classes predicts the positive one."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from .base import OptionGroup


class DecisionOptions(OptionGroup):
    costs: dict[Literal["fn", "fp"], Annotated[float, Field(gt=0)]] | None = Field(
        None, description="What a missed positive and a false alarm cost, as fn=10,fp=1."
    )
    min_precision: float | None = Field(
        None, gt=0, le=1, description="Find the most positives with at least this precision."
    )
    min_recall: float | None = Field(
        None, gt=0, le=1, description="Find at least this share of positives, with fewest alarms."
    )
    threshold: float | None = Field(
        None, gt=0, lt=1, description="Predict the positive class from this probability up."
    )

    @field_validator("costs", mode="before")
    @classmethod
    def _split_costs(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        pairs = (part.partition("=") for part in given.lower().replace(",", " ").split())
        return {name: cost for name, _, cost in pairs}

    @model_validator(mode="after")
    def _check_decision(self) -> Self:
        if len(self.decision_rule) > 1:
            raise ValueError(f"Give only one of {' and '.join(self.decision_rule)}.")
        if self.costs is not None and len(self.costs) != 2:
            raise ValueError("costs needs both fn and fp, as in fn=10,fp=1.")
        return self

    @property
    def decision_rule(self) -> dict[str, Any]:
        """The one option that was given, or nothing."""
        values = {name: getattr(self, name) for name in DecisionOptions.model_fields}
        return {name: value for name, value in values.items() if value is not None}
