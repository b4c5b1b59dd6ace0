"""Options that say where a run is logged and what becomes of its model."""

import re
from typing import Any

from pydantic import ConfigDict, Field, field_validator, model_validator

from .base import OptionGroup

# Anything else would need escaping in a model URI, a registry filter or a URL.
MODEL_NAME = re.compile(r"\w(?:[\w .-]{0,198}[\w.-])?")


class TrackingOptions(OptionGroup):
    model_config = ConfigDict(populate_by_name=True)

    name: str | None = Field(None, description="The model's name. Default: the file's stem.")
    experiment: str | None = Field(
        None, min_length=1, description="The MLflow experiment. Default: the model's name."
    )
    test: Any = Field(
        None, description="A separate table to score. It never affects the choice of candidate."
    )
    promote: bool = Field(True, description="Make the version the champion if it is better.")
    # pydantic models already have an attribute called `register`.
    registers: bool = Field(
        True, alias="register", description="Add the best candidate to the model registry."
    )
    resume: str | None = Field(
        None, pattern=r"^[\w-]+$", description="The ID of a run to go on with."
    )
    refit: str | None = Field(
        None, min_length=1, description="Fit this registered model's members again, with no search."
    )

    @model_validator(mode="before")
    @classmethod
    def _prefer_flag(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A flag arrives under the field's name, and overrides a file's value under the alias."""
        return {k: v for k, v in values.items() if k != "register" or "registers" not in values}

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        if name is not None and not MODEL_NAME.fullmatch(name):
            raise ValueError("use up to 200 letters, digits, spaces, dots, hyphens or underscores")
        return name
