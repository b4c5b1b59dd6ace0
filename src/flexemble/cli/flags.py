"""Command-line flags, generated from a group of options so that each is declared once."""

import argparse
from typing import Any, Literal, get_args, get_origin

from ..errors import UserError
from ..options import Options
from ..options.base import OptionGroup
from ..options.config import override, read_config
from ..options.sections import SECTIONS


def add_flags(parser: argparse.ArgumentParser, group: type[OptionGroup]) -> None:
    """Add `--config` and a flag per field; a field's alias, if any, names its flag."""
    parser.add_argument("--config", metavar="FILE.yaml", help="Options; flags take precedence.")
    sections: dict[str, argparse._ArgumentGroup] = {}
    for heading, names in SECTIONS.items():  # argparse shows none that stays empty.
        sections |= dict.fromkeys(names, parser.add_argument_group(heading))
    for name in dict.fromkeys([*sections, *group.model_fields]):
        field = group.model_fields.get(name)
        if field is None or field.exclude:
            continue
        flag = (field.serialization_alias or name).replace("_", "-")
        kinds = (field.annotation, *get_args(field.annotation))
        settings: dict[str, Any] = {"dest": name, "default": None, "help": field.description}
        if bool in kinds:
            settings["action"] = argparse.BooleanOptionalAction
        elif isinstance(field.json_schema_extra, dict):
            settings |= {"action": "extend", "nargs": field.json_schema_extra["nargs"]}
        elif get_origin(field.annotation) in (list, dict):
            settings["action"] = "append"
        elif choices := [c for k in kinds if get_origin(k) is Literal for c in get_args(k)]:
            settings["metavar"] = "{" + ",".join(map(str, choices)) + "}"
        sections.get(name, parser).add_argument(f"--{flag}", **settings)


def read_flags(arguments: argparse.Namespace, group: type[OptionGroup]) -> dict[str, Any]:
    """The options given, as keywords. An empty value is not given: MLproject passes those."""
    values = {}
    for name, field in group.model_fields.items():
        value = getattr(arguments, name, None)
        if isinstance(value, list):
            value = [item for item in value if item] or None
        if value is None or value == "":
            continue
        values[name] = dict(map(_pair, value)) if get_origin(field.annotation) is dict else value
    return override(read_config(arguments.config), values)


def for_group(values: dict[str, Any], group: type[OptionGroup]) -> dict[str, Any]:
    """Less the options that only training takes, so that its YAML file serves other commands."""
    training = {*Options.model_fields, *(field.alias for field in Options.model_fields.values())}
    return {k: v for k, v in values.items() if k in group.model_fields or k not in training}


def _pair(text: str) -> tuple[str, str | list[str]]:
    key, equals, value = text.rpartition("=")
    if not equals:
        raise UserError(f"Expected NAME=VALUE, not {text!r}.")
    return key, value.split(":") if ":" in value else value
