"""Turns the parameters of `mlflow run` into a flexemble command.

Usage: python src/mlproject.py COMMAND [STUDY] --KEY VALUE ...
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ..options import Options
from . import main as flexemble

_PATHS = ("data", "test", "config")
_SWITCHES = {"json", "register"} | {
    name for name, field in Options.model_fields.items() if field.annotation in (bool, bool | None)
}
_SETTINGS = {"true": "", "yes": "", "1": "", "false": "no-", "no": "no-", "0": "no-"}


def main(words: Sequence[str]) -> int:
    first = next(position for position, word in enumerate(words) if word.startswith("--"))
    given = {}
    for flag, value in zip(words[first::2], words[first + 1 :: 2], strict=True):
        key = flag.removeprefix("--").replace("-", "_")
        # A path parameter's default must exist, so MLproject gives the root for "none".
        if value and not (key in _PATHS and Path(value).parent == Path(value)):
            given[key] = value
    with TemporaryDirectory() as folder:
        if "data" not in given:
            given = {"data": _write_diabetes(Path(folder)), "target": "progression", **given}
        data = given.pop("data")
        return flexemble([*words[:first], data, *map(_flag, given, given.values(), strict=True)])


def _flag(key: str, value: str) -> str:
    name = key.replace("_", "-")
    if key in _SWITCHES and value.lower() in _SETTINGS:
        return f"--{_SETTINGS[value.lower()]}{name}"
    return f"--{name}={value}"


def _write_diabetes(folder: Path) -> str:
    from sklearn.datasets import load_diabetes

    frame = load_diabetes(as_frame=True, scaled=False).frame
    frame.rename(columns={"target": "progression"}).to_csv(folder / "diabetes.csv", index=False)
    return str(folder / "diabetes.csv")
