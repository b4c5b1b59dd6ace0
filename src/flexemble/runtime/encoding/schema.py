"""The columns a model needs, as saved with it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import UserError
from .columns import KINDS, Column, Number
from .terms import Vocabulary

FORMAT = 2


@dataclass(frozen=True)
class Schema:
    """A row's *inputs* are its features, followed by the slots of each vocabulary's terms."""

    columns: tuple[Column, ...]
    vocabularies: tuple[Vocabulary, ...] = ()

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

    @cached_property
    def input_columns(self) -> tuple[str, ...]:
        """The name of the column that each input comes from."""
        slots = (each.column for each in self.vocabularies for _ in range(each.slots))
        return (*self.feature_columns, *slots)

    @property
    def example(self) -> dict[str, Any]:
        """A made-up record that the model accepts."""
        return {column.name: column.example for column in self.columns}

    def column_of(self, feature: int) -> Column:
        return self._columns_by_feature[feature]

    @cached_property
    def _columns_by_feature(self) -> list[Column]:
        return [column for column in self.columns for _ in column.feature_names]

    def numbers(self, features: np.ndarray, feature: int) -> np.ndarray:
        """A number column's values in its own units."""
        column = self.column_of(feature)
        assert isinstance(column, Number)
        return features[:, feature].astype(float) * column.scale + column.offset

    def split(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The features, and the terms if there are any."""
        if not self.vocabularies:
            return inputs, None
        features, terms = np.hsplit(inputs, [len(self.feature_names)])
        return np.ascontiguousarray(features), np.ascontiguousarray(terms)

    def without_terms(self) -> Schema:
        return Schema(self.columns)

    def to_dict(self) -> dict[str, Any]:
        saved = {"format": FORMAT, "columns": [_describe(column) for column in self.columns]}
        if self.vocabularies:
            saved["vocabularies"] = [
                {"column": each.column, "terms": list(each.terms), "slots": each.slots}
                for each in self.vocabularies
            ]
        return saved

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Schema:
        if saved["format"] > FORMAT:
            raise UserError(f"This schema has format {saved['format']}. Upgrade flexemble.")
        vocabularies = tuple(
            Vocabulary(each["column"], tuple(each["terms"]), each["slots"])
            for each in saved.get("vocabularies", ())
        )
        return cls(tuple(map(_restore, saved["columns"])), vocabularies)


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
