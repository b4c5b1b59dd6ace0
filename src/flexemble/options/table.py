"""Options that say how to read the table and what to learn from it."""

from typing import Literal

from pydantic import Field

from .base import OptionGroup


class TableOptions(OptionGroup):
    target: str = Field(description="The column to predict.")
    task: Literal["regression", "classification"] | None = Field(
        None, description="Default: inferred from the target."
    )
    positive: str | None = Field(None, description="The positive label of a binary target.")
    drop: list[str] = Field([], description="A column to leave out. Repeatable.")
    group: str | None = Field(None, description="Rows that share this column stay in one fold.")
    time: str | None = Field(None, description="Validate only on rows later in this column.")
    weight: str | None = Field(None, description="The column of row weights.")
