"""The estimators' parameters, derived from `flexemble.train`'s options so that none can drift."""

from collections.abc import Sequence
from inspect import Parameter, Signature
from textwrap import fill
from typing import Any

from ..options import DecisionOptions, SearchOptions, TableOptions
from ..options.search import SEARCHES_THAT_USE

# scikit-learn has its own names for these two.
_RENAMED = {
    "jobs": ("n_jobs", None, "Cores to use, all by default. With one, no process is started."),
    "seed": ("random_state", 0, "An int or a RandomState. Seeds the folds and every search."),
}
# A parameter: its name, its default and what it is for.
Described = tuple[str, Any, str]


def parameters_for(methods: Sequence[str], leave_out: Sequence[str] = ()) -> list[Described]:
    """Every search option that one of these methods uses. The first method is the default."""
    parameters: list[Described] = [("method", methods[0], f"One of {', '.join(methods)}.")]
    for name, field in SearchOptions.model_fields.items():
        is_used = set(methods) & set(SEARCHES_THAT_USE.get(name, methods))
        if name in _RENAMED:
            parameters.append(_RENAMED[name])
        elif is_used and name not in ("method", *leave_out):
            # scikit-learn allows no mutable default, and None means the option's own.
            default = None if isinstance(field.default, list | dict) else field.default
            parameters.append((name, default, field.description or ""))
    return parameters


def for_values(parameters: Sequence[Described]) -> list[Described]:
    own = [each for each in parameters if each[0] not in DecisionOptions.model_fields]
    return [*own, _table_option("exposure")]


def for_classes(parameters: Sequence[Described]) -> list[Described]:
    return [*(each for each in parameters if each[0] != "quantiles"), _table_option("positive")]


def _table_option(name: str) -> Described:
    return name, None, TableOptions.model_fields[name].description or ""


def constructor(parameters: Sequence[Described], positional: str | None = None) -> Any:
    """An `__init__` that stores these parameters, with the signature that scikit-learn reads."""
    listed = [
        Parameter(
            name,
            Parameter.POSITIONAL_OR_KEYWORD if name == positional else Parameter.KEYWORD_ONLY,
            default=default,
        )
        for name, default, _ in sorted(parameters, key=lambda each: each[0] != positional)
    ]
    signature = Signature([Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *listed])

    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        given = signature.bind(self, *arguments, **keywords)
        given.apply_defaults()
        for parameter in listed:
            setattr(self, parameter.name, given.arguments[parameter.name])

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__


def docstring(summary: str, parameters: Sequence[Described], rest: str) -> str:
    """In NumPy's style. `rest` holds the sections after the parameters."""
    lines = [summary, "", "Parameters", "----------"]
    for name, default, description in parameters:
        lines.append(f"{name} : default {default!r}")
        lines.append(fill(description, 88, initial_indent="    ", subsequent_indent="    "))
    return "\n".join([*lines, rest])
