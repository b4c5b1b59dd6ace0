"""Finished trials on disk, so that a killed run can go on. See docs/format.md."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..learners.export import Footprint
from ..learners.family import Configuration
from ..learners.fit import Params
from .trial import Scores, Trial

FORMAT_VERSION = 2


class Journal:
    """A line of JSON per trial, written after the file of its out-of-fold predictions."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._lines = folder / "trials.jsonl"

    def remember(self, name: str, value: float) -> float:
        """The value that the run first gave under this name."""
        path = self._folder / f"{name}.json"
        if not path.exists():
            draft = path.with_suffix(".draft")
            draft.write_text(json.dumps(value))
            draft.replace(path)
        return json.loads(path.read_text())

    @property
    def first_format(self) -> int:
        """That of the release which began the run."""
        if not self._lines.exists() or not self._lines.stat().st_size:
            return FORMAT_VERSION
        with self._lines.open(encoding="utf-8") as lines:
            return json.loads(lines.readline())["format"]

    def append(self, trial: Trial) -> None:
        if trial.scores.outputs is not None:
            np.save(self._outputs(trial.number), trial.scores.outputs, allow_pickle=False)
        entry = asdict(replace(trial, scores=replace(trial.scores, outputs=None)))
        with self._lines.open("a", encoding="utf-8") as lines:
            lines.write(json.dumps({"format": FORMAT_VERSION, **entry}) + "\n")

    def forget_outputs(self, trial: Trial) -> None:
        self._outputs(trial.number).unlink(missing_ok=True)

    def read(self) -> list[Trial]:
        if not self._lines.exists():
            return []
        with self._lines.open("r+b") as lines:
            content = lines.read()
            whole = content[: content.rfind(b"\n") + 1]  # A kill can cut the last line short.
            lines.truncate(len(whole))
        return [self._trial(json.loads(line)) for line in whole.splitlines()]

    def _trial(self, entry: dict[str, Any]) -> Trial:
        version = entry.pop("format")
        if version > FORMAT_VERSION:
            raise UserError("This run was started by a newer flexemble. Upgrade to resume it.")
        if version == 1:
            _migrate_from_format_1(entry)
        path = self._outputs(entry["number"])
        scores = entry["scores"]
        scores["outputs"] = np.load(path) if path.exists() else None
        scores["fold_losses"] = tuple(scores["fold_losses"])
        entry["scores"] = Scores(**scores)
        entry["configuration"] = stored_configuration(**entry["configuration"])
        entry["point"] = tuple(entry["point"])
        entry["footprint"] = entry["footprint"] and Footprint(**entry["footprint"])
        return Trial(**entry)

    def _outputs(self, number: int) -> Path:
        return self._folder / f"{number}.npy"


def stored_configuration(family: str, params: Params) -> Configuration:
    """As any format stored it. Format 1 had other names for some things."""
    family = "refined" if family == "polished" else family
    renamed = {"kernel": {"sharpness": "scale"}, "refined": {"teaching": "teacher_weight"}}
    params = {renamed.get(family, {}).get(name, name): value for name, value in params.items()}
    if family == "flexible" and "splits" not in params:
        family = "xgboost"  # With ramps, which that takes too.
    params.pop("resplit", None)  # That refinement did not pay.
    if family == "lightgbm":
        params.pop("objective", None)  # The loss now gives it.
    return Configuration(family, params)


def _migrate_from_format_1(entry: dict[str, Any]) -> None:
    """Format 1 held the same things under other names."""
    recipe = entry.pop("recipe")
    entry["point"] = recipe["point"]
    entry["configuration"] = {"family": recipe["family"], "params": recipe["params"]}
    entry["footprint"] = entry.pop("cost")
