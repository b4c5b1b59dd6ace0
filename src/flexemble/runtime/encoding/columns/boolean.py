"""Columns of true and false."""

from dataclasses import dataclass
from math import nan
from typing import Any

from ..cells import parse_truth
from .base import Column


@dataclass(frozen=True)
class Boolean(Column):
    kind = "boolean"

    @property
    def example(self) -> bool:
        return True

    def parse(self, value: Any) -> float:
        return nan if self._is_marked(value) else parse_truth(value)

    def encode(self, value: Any) -> tuple[float]:
        return (float(value) if type(value) is bool and not self.missing else self.parse(value),)
