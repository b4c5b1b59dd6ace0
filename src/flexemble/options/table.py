"""Options that say how to read the table and what to learn from it."""

from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator, model_validator

from .base import OptionGroup

Kind = Literal["number", "category", "boolean", "date", "text"]


def _as_text(value: Any) -> Any:
    """Python and YAML callers name columns, labels and markers by numbers and booleans too."""
    is_scalar = isinstance(value, int | float) or getattr(value, "ndim", None) == 0
    return str(value) if is_scalar else value


def _as_list(value: Any) -> Any:
    value = _as_text(value)
    values = [value] if isinstance(value, str) else value
    return list(map(_as_text, values)) if isinstance(values, list | tuple | set) else values


Text = Annotated[str, BeforeValidator(_as_text)]


class ReadOptions(OptionGroup):
    kinds: dict[Text, Kind] = Field(
        {},
        serialization_alias="kind",
        description="COLUMN=KIND: number, category, boolean, date or text. Repeatable.",
    )
    missing: list[str] = Field([], description="One more marker of a missing cell. Repeatable.")
    day_first: bool | None = Field(
        None, description="Whether 01/02/2024 is in February. Default: as other dates show."
    )
    year_first: bool = Field(False, description="Read 24-12-31 as year, month and day.")
    latest_year: dict[Text, Annotated[int, Field(ge=100, le=9999)]] = Field(
        {}, description="COLUMN=YEAR: the latest that its two-digit years stand for. Repeatable."
    )
    time_zone: str | None = Field(
        None, description="Of times that have none, such as Europe/Oslo. Default: as others show."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. Default: as the numbers show."
    )
    header: bool | None = Field(
        None, description="Whether a row names the columns. Default: detected."
    )
    separator: str | None = Field(
        None, description="One character, tab or space. Default: detected."
    )
    encoding: str | None = Field(
        None, description="Of a text file. Default: Unicode, else Windows-1252."
    )
    sheet: Text | None = Field(None, description="A workbook's sheet, by name or number from 1.")

    _listed_markers = field_validator("missing", mode="before")(_as_list)

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, value: str | None) -> str | None:
        try:
            "".encode(value or "ascii")
        except LookupError:
            raise ValueError("give a name such as utf-8, cp1251 or shift_jis") from None
        return value

    @field_validator("time_zone")
    @classmethod
    def _check_time_zone(cls, value: str | None) -> str | None:
        try:
            return None if value is None else ZoneInfo(value).key
        except KeyError, ValueError, OSError:
            raise ValueError("give a name such as UTC or America/Denver") from None

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, value: str | None) -> str | None:
        value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value or "", value)
        if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n'):
            raise ValueError("give one ASCII character, tab or space")
        return value


class TableOptions(ReadOptions):
    target: Text = Field(description="The column to predict.")
    task: Literal["regression", "classification"] | None = Field(
        None, description="Default: inferred from the target."
    )
    positive: Text | None = Field(
        None,
        description="A binary target's positive label. Default: the last in order, or under f1, "
        "average_precision or a decision rule the rarer.",
    )
    keep_label: list[str] = Field(
        [], description="A class, such as NA, that would be read as missing. Repeatable."
    )
    drop: list[str] = Field([], description="A column to leave out. Repeatable.")
    group: Text | None = Field(None, description="Rows that share this column stay in one fold.")
    time: Text | None = Field(None, description="Validate only on rows later in this column.")
    time_gap: Text | None = Field(
        None,
        description="Time between fitted and scored rows: 7d, 12h, or a number column's units.",
    )
    horizon: Text | None = Field(
        None,
        description="How far past its latest row the model will predict: 90d, 12h, or a number "
        "column's units. Default: about an eighth of the history, at most 180d.",
    )
    time_order: bool = Field(
        True, description="Validate on later rows if the rows depend on a date. Default: on."
    )
    weight: Text | None = Field(None, description="The column of row weights.")
    exposure: Text | None = Field(
        None,
        description="The column, such as years insured, that predictions are in proportion to.",
    )

    _listed_names = field_validator("drop", "keep_label", mode="before")(_as_list)

    @model_validator(mode="after")
    def _check_time(self) -> Self:
        if self.time and not self.time_order:
            raise ValueError("time asks for validation in time order, which time_order turns off.")
        return self
