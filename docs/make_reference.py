"""Writes reference.md from the options and docstrings. Run it as `python docs/make_reference.py`.

It formats everything itself, since argparse's help varies with Python's version and the terminal.
"""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_origin

from pydantic.fields import FieldInfo

import flexemble
from flexemble.cli import COMMANDS
from flexemble.cli.flags import add_flags
from flexemble.options import Options
from flexemble.options.sections import SECTIONS

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
<!-- Written by docs/make_reference.py. Edit the options and docstrings, and run it again. -->

# Reference

[Training options](#training-options) · [Commands](#commands) · [Python](#python) ·
[Estimators](#estimators)

## Training options

Each is a flag of `flexemble train`. With underscores for hyphens, it is also a keyword of
`flexemble.train` and a key in a `--config` file. There, a repeatable flag takes a list, and one of
the form `NAME=VALUE` takes a dictionary."""
ESTIMATORS = """\
## Estimators

These follow [scikit-learn's conventions](scikit-learn.md). A parameter that is not described here
is the [training option](#training-options) of that name."""
# What users call on a class. Its other methods serve flexemble's own interfaces.
METHODS = {
    "Model": [
        "predict",
        "predict_proba",
        "predict_interval",
        "predict_quantiles",
        "explain",
        "encode",
        "save",
        "load",
    ],
    "Result": ["to_dict"],
    "Evaluation": ["drifted", "to_dict"],
}
OPTION_DESCRIPTIONS = {field.description for field in Options.model_fields.values()}


class Arguments(dict[str, dict[str, Any]]):
    """Stands in for a parser, and keeps each argument's settings under its spelling."""

    def add_argument(self, *names: str, **settings: Any) -> None:
        self[names[-1]] = {"names": names, **settings}

    def add_argument_group(self, title: str) -> Self:
        return self


def table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def spelling(argument: dict[str, Any], choices: Iterable[str] = ()) -> str:
    """Such as `-o`, `--output FILE`."""
    *short, name = argument["names"]
    if not name.startswith("-"):
        return f"`{argument['metavar']}`"
    if inspect.isclass(argument.get("action")):  # A switch that also has a negative form.
        return f"`{name}`, `--no-{name[2:]}`"
    if choices := argument.get("choices", choices):
        return f"`{name}`: " + ", ".join(f"`{choice}`" for choice in choices)
    with_value = f"{name} {argument.get('metavar', '')}".strip()
    return ", ".join(f"`{each}`" for each in [*short, with_value])


def choices_of(field: FieldInfo) -> list[str]:
    if get_origin(field.annotation) is dict:  # Its description spells the pairs out.
        return []
    kinds = (field.annotation, *get_args(field.annotation))
    return [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]


def with_default(field: FieldInfo) -> str:
    default = field.default
    if field.is_required() or default in (None, [], {}) or "Default:" in field.description:
        return field.description
    if isinstance(default, bool):
        default = "on" if default else "off"
    return f"{field.description} Default: {default}."


def training_options() -> Iterator[str]:
    arguments = Arguments()
    add_flags(arguments, Options)
    flags = {each.get("dest"): each for each in arguments.values()}
    for heading, names in SECTIONS.items():
        rows = []
        for name in names:
            field = Options.model_fields[name]
            label = spelling(flags[name], choices_of(field)) if name in flags else f"`{name}`"
            if field.serialization_alias != field.alias:
                label += f" (keyword `{name}`)"
            rows.append([label, with_default(field)])
        yield f"### {heading}"
        yield table(["Option", "Meaning"], rows)


def commands() -> Iterator[str]:
    yield "## Commands"
    for name, summary in COMMANDS.items():
        arguments = Arguments()
        import_module(f"flexemble.cli.{name}").add_arguments(arguments)
        shared = [flag for flag, each in arguments.items() if each["help"] in OPTION_DESCRIPTIONS]
        own = [each for flag, each in arguments.items() if flag not in shared]
        yield f"### flexemble {name}"
        yield summary
        if own:
            yield table(["Argument", "Meaning"], ([spelling(each), each["help"]] for each in own))
        if name == "train":
            yield "It also takes every [training option](#training-options)."
        elif shared:
            listed = ", ".join(f"`{flag}`" for flag in shared)
            yield wrapped(f"It also takes these [training options](#training-options): {listed}.")


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 100, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def signature(name: str, function: Any) -> str:
    """Without annotations, whose spelling differs between versions of Python."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return f"```text\n{wrapped(f'{name}{inspect.Signature(parameters)}', '    ')}\n```"


def docstring(text: str) -> Iterator[str]:
    """A docstring in NumPy's style, as Markdown."""
    summary, *sections = re.split(r"^(\w+)\n-+\n", text, flags=re.MULTILINE)
    yield summary.strip()
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            yield f"```pycon\n{body.strip()}\n```"
            continue
        entries = []
        for head, indented in re.findall(r"^(\S.*)\n?((?: +.*\n?)*)", body, re.MULTILINE):
            name, _, kind = head.partition(" : ")
            meaning = " ".join(indented.split())
            if meaning not in OPTION_DESCRIPTIONS:
                entry = name if heading == "Returns" else f"`{name}`"
                entry += f" ({kind})" if kind else ""
                entries.append(wrapped(f"- {entry}: {meaning}" if meaning else f"- {entry}", "  "))
        yield f"{heading}:"
        yield "\n".join(entries)


def described(name: str, value: Any) -> Iterator[str]:
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield signature(name, value)
    yield from docstring(inspect.getdoc(value))


def commented_fields(record: type) -> Iterator[str]:
    """For a dataclass that describes its fields in comments."""
    found = re.findall(r"^    (\w+): (.+?)(?:  # (.*))?$", inspect.getsource(record), re.MULTILINE)
    yield "Attributes:"
    yield "\n".join(
        wrapped(f"- `{name}` ({kind.replace(' | ', ' or ')}): {comment}".removesuffix(": "), "  ")
        for name, kind, comment in found
    )


def python(names: Iterable[str]) -> Iterator[str]:
    yield "## Python"
    for name in names:
        value = getattr(flexemble, name)
        yield f"### flexemble.{name}"
        if name == "train":  # Its own signature and docstring spell out every option.
            yield "```text\ntrain(data, target=None, **options)\n```"
            yield value.__doc__.partition(f"{next(iter(SECTIONS))}:")[0].strip()
            continue
        if name == "CustomMember":
            yield signature(name, value)
        yield from described(name, value)
        if name == "Result":
            yield from commented_fields(value)
        for method in METHODS.get(name, []):
            yield f"#### {name}.{method}"
            yield from described(method, getattr(value, method))


def estimators(names: list[str]) -> Iterator[str]:
    yield ESTIMATORS
    for name in names:
        estimator = getattr(flexemble, name)
        yield f"### flexemble.{name}"
        yield signature(name, estimator.__init__)
        yield from docstring(estimator.__doc__)
    yield "### Fitting an estimator"
    yield from described("fit", estimator.fit)


def reference() -> str:
    names = sorted(flexemble.__all__, key=lambda name: (name != "train", name[0].isupper(), name))
    fitted = [name for name in names if name.endswith(("Classifier", "Regressor"))]
    others = [name for name in names if name not in fitted]
    parts = [INTRODUCTION, *training_options(), *commands(), *python(others), *estimators(fitted)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
