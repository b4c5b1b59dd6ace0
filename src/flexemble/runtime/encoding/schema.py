"""The columns a model needs, as saved with it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from ...errors import UserError
from .columns import KINDS, Column

FORMAT = 2


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.feature_names)

    @cached_property
    def feature_columns(self) -> tuple[str, ...]:
        """The name of the column that each feature comes from."""
        return tuple(column.name for column in self.columns for _ in column.feature_names)

    @cached_property
    def feature_levels(self) -> tuple[int, ...]:
        """0 for a numeric feature, else the number of its codes, which count from 0."""
        return tuple(column.level_count for column in self.columns for _ in column.feature_names)

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "columns": [_describe(column) for column in self.columns]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        if saved["format"] > FORMAT:
            raise UserError(f"This schema has format {saved['format']}. Upgrade flexemble.")
        return cls(tuple(map(_restore, saved["columns"])))


def _describe(column: Column) -> dict[str, Any]:
    """Defaults are left out to keep models small, so changing one needs a new format."""
    saved: dict[str, Any] = {"kind": column.kind}
    for field in fields(column):
        if (value := getattr(column, field.name)) != field.default:
            saved[field.name] = list(value) if isinstance(value, tuple) else value
    return saved


def _restore(saved: dict[str, Any]) -> Column:
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
    return KINDS[values.pop("kind")](**values)
