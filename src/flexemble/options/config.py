"""Options from a YAML file."""

from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from ..errors import UserError

# Within each, one option replaces another.
_ALTERNATIVES = ({"time_budget", "trials"}, {"costs", "min_precision", "min_recall", "threshold"})


def override(earlier: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """`given` on top of `earlier`. None is not given."""
    given = {key: value for key, value in given.items() if value is not None}
    replaced = {key for keys in _ALTERNATIVES if keys & given.keys() for key in keys}
    return {key: value for key, value in earlier.items() if key not in replaced} | given


def read_config(path: str | PathLike[str] | None) -> dict[str, Any]:
    """The file's options as keywords; none if there is no file."""
    try:
        config = yaml.safe_load(Path(path).read_bytes()) if path else None
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read the options in {path}: {error}") from error
    if not isinstance(config, dict | None):
        raise UserError(f"{path} must hold `option: value` lines.")
    return {str(key).replace("-", "_"): value for key, value in (config or {}).items()}
