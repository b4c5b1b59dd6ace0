"""What can be asked of a model besides its prediction.

The pyfunc's params, the HTTP query and params, and their OpenAPI description all come from here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ..errors import UserError


@dataclass(frozen=True)
class Option:
    kind: type  # Its empty value, False or zero, asks for nothing. That is the pyfunc's default.
    takes: str
    description: str

    def read(self, value: Any, is_text: bool) -> Any:
        """Raises ValueError for a value of another kind."""
        if self.kind is bool and is_text:
            value = {"true": True, "false": False}.get(value.lower())
        elif is_text:
            return self.kind(value)
        if self.kind is bool and isinstance(value, bool):
            return value
        if self.kind is not bool and type(value) in (int, self.kind):
            return value or None
        raise ValueError(value)


def _option(kind: type, takes: str, description: str) -> Any:
    return field(default=None, metadata={"option": Option(kind, takes, description)})


@dataclass(frozen=True, slots=True)
class PredictOptions:
    """None leaves an option to the interface."""

    probabilities: bool | None = _option(
        bool, "true or false", "Whether to give each class's probability."
    )
    interval: float | None = _option(
        float,
        "a coverage, such as 0.9",
        "Add `lower` and `upper` bounds that hold this share of true values, such as 0.9.",
    )
    quantiles: bool | None = _option(
        bool, "true or false", "Whether to give each quantile that was trained."
    )
    explain: int | None = _option(
        int,
        "a number of columns, such as 3",
        "Add this many of the columns that moved each prediction most, and by how much.",
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any], is_text: bool = False) -> PredictOptions:
        """From JSON values or, with `is_text`, from a query's. Raises UserError."""
        values = {}
        for name, value in given.items():
            if name not in OPTIONS:
                known = ", ".join(f"{key} ({option.takes})" for key, option in OPTIONS.items())
                raise UserError(f"There is no option {name[:80]!r}. The options are {known}.")
            try:
                values[name] = OPTIONS[name].read(value, is_text)
            except ValueError, OverflowError:
                takes = OPTIONS[name].takes
                raise UserError(f"{name} must be {takes}, not {repr(value)[:80]}.") from None
        return cls(**values)


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(PredictOptions)}
PREDICTION_ONLY = PredictOptions()
