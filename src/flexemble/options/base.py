"""What every group of options shares: strict fields, and mistakes told in the user's terms."""

from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ..errors import UserError


class OptionGroup(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, /, **values: Any) -> Self:
        """Validate keywords, where None means the default. Raises UserError."""
        try:
            return cls(**{key: value for key, value in values.items() if value is not None})
        except ValidationError as error:
            raise UserError(" ".join(map(cls._explain, error.errors()))) from error

    @classmethod
    def _explain(cls, problem: Any) -> str:
        name = str(problem["loc"][0]) if problem["loc"] else ""
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            nearest = get_close_matches(name, cls.model_fields, n=1)
            return f"There is no option {name!r}." + "".join(f" Try {n!r}." for n in nearest)
        if problem["type"] == "missing":
            return f"The option {name!r} is required."
        return f"Option {name!r} cannot be {problem['input']!r}: {message}." if name else message
