"""Options that say where a run is logged and what becomes of its model."""

from pydantic import Field

from .base import OptionGroup


class TrackingOptions(OptionGroup):
    name: str | None = Field(None, description="The model's name. Default: the file's stem.")
    experiment: str | None = Field(None, description="The MLflow experiment.")
