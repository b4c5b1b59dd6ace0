"""The saved format: a JSON manifest beside ONNX and XGBoost files. See docs/format.md."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from .blend import Blend
from .decision import Decision
from .encoding import Schema, Target
from .interval import Drift, Interval
from .member import Member, checksum
from .onnx_runtime import require_sound_release
from .profile import Profile, Record
from .reference import Reference

if TYPE_CHECKING:
    from .model import Model

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
_SUFFIXES = {"graph": ".onnx", "booster": ".ubj", "extractor": ".onnx", "profile": ".profile"}


def files(model: Model, manifest: str) -> dict[str, bytes]:
    """Every file of the saved model by name, the manifest last."""
    contents: dict[str, bytes] = {}

    def add(member: Any, booster: bytes | None = None) -> dict[str, str]:
        if not isinstance(member, Member):
            raise UserError("This model has a member that cannot be saved without pickle.")
        names = {}
        parts = {"graph": member.graph, "booster": booster, "extractor": member.extractor}
        for part, content in parts.items():
            if content:
                names[part] = checksum(content) + _SUFFIXES[part]
                contents[names[part]] = content
        return names

    document = {
        "format": FORMAT_VERSION,
        "schema": model.schema.to_dict(),
        "target": asdict(model.target),
        "members": [add(member, model.booster) for member in model.members],
        "blend": asdict(model.blend),
        "interval": None,
        "reference": model.reference and vars(model.reference),
    }
    if model.profile:  # Apart, since a run's candidates share it, and predicting does not need it.
        content = json.dumps(vars(model.profile), separators=(",", ":")).encode()
        document["profile"] = name = checksum(content) + _SUFFIXES["profile"]
        contents[name] = content
    if model.record:
        document["record"] = asdict(model.record)
    if model.decision:
        document["decision"] = asdict(model.decision)
    if model.monotone:
        document["monotone"] = model.monotone
    if interval := model.interval:
        document["interval"] = {
            **vars(interval),
            "spread": interval.spread and add(interval.spread),
            "drift": interval.drift and asdict(interval.drift),
        }
    contents[manifest] = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    return contents


def write(model: Model, folder: Path, manifest: str) -> None:
    """Members are named by their contents, so only the manifest's arrival changes the model."""
    contents = files(model, manifest)
    folder.mkdir(parents=True, exist_ok=True)
    in_use_before = _members_in_use(folder)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
        for name, content in contents.items():
            Path(drafts, name).write_bytes(content)
        for name in contents:
            Path(drafts, name).replace(folder / name)
    for replaced in in_use_before - _members_in_use(folder):
        replaced.unlink()


def read(folder: Path, manifest: str) -> dict[str, Any]:
    """The keywords that rebuild the saved `Model`."""
    require_sound_release()
    try:
        document = json.loads((folder / manifest).read_bytes())
        version = document["format"]
        if version > FORMAT_VERSION:
            raise ValueError(f"its format, {version}, needs a newer flexemble")
        if version == 1:
            document["blend"]["temperature"] = 1 / document["blend"].pop("sharpness")
            document["reference"] = None
        interval = document["interval"]
        if interval:
            spread = interval["spread"] and _read_member(folder, interval["spread"], version)
            drift = interval.get("drift") and Drift(**interval["drift"])
            interval = Interval(**{**_tuples(interval), "spread": spread, "drift": drift})
        return {
            "schema": Schema.from_dict(document["schema"]),
            "target": Target(**_tuples(document["target"])),
            "members": [_read_member(folder, names, version) for names in document["members"]],
            "blend": Blend(**_tuples(document["blend"])),
            "interval": interval,
            "decision": document.get("decision") and Decision(**document["decision"]),
            "monotone": document.get("monotone", {}),
            "profile": document.get("profile") and _read_profile(folder, document["profile"]),
            "record": document.get("record") and Record(**document["record"]),
            "reference": document["reference"] and Reference(**_tuples(document["reference"])),
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"The model in {folder} cannot be loaded: {error}.") from error


def _read_member(folder: Path, names: dict[str, str], version: int) -> Member:
    contents = {}
    for part, name in names.items():
        contents[part] = (folder / Path(name).name).read_bytes()
        # Format 1 named the XGBoost file after the graph, so it has no checksum.
        has_checksum = version > 1 or part == "graph"
        if has_checksum and name != checksum(contents[part]) + _SUFFIXES[part]:
            raise ValueError(f"{name} does not match its checksum")
    return Member(**contents)


def _read_profile(folder: Path, name: str) -> Profile:
    content = (folder / Path(name).name).read_bytes()
    if name != checksum(content) + _SUFFIXES["profile"]:
        raise ValueError(f"{name} does not match its checksum")
    return Profile(**json.loads(content))


def _members_in_use(folder: Path) -> set[Path]:
    """The member files that some manifest in the folder names. The user's own files are none."""
    members = [path for path in folder.iterdir() if path.suffix in _SUFFIXES.values()]
    if not members:
        return set()
    manifests = b"".join(path.read_bytes() for path in folder.glob("*.json") if path.is_file())
    return {path for path in members if f'"{path.name}"'.encode() in manifests}


def _tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in values.items()}
