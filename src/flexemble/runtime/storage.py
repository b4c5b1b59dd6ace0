"""The saved format: a JSON manifest beside ONNX and XGBoost files. See docs/format.md."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from .blend import Blend
from .encoding import Schema, Target
from .interval import Interval
from .member import Member

if TYPE_CHECKING:
    from .model import Model

FORMAT_VERSION = 2
MANIFEST = "manifest.json"


def files(model: "Model", manifest: str) -> dict[str, bytes]:
    """Every file of the saved model by name, the manifest last."""
    contents: dict[str, bytes] = {}

    def add(member: Any, booster: bytes | None = None) -> dict[str, str]:
        if not isinstance(member, Member):
            raise UserError("This model has a member that cannot be saved without pickle.")
        names = {"graph": f"{member.key}.onnx"}
        contents[names["graph"]] = member.graph
        if booster:
            names["booster"] = f"{member.key}.ubj"
            contents[names["booster"]] = booster
        return names

    interval = model.interval
    document = {
        "format": FORMAT_VERSION,
        "schema": model.schema.to_dict(),
        "target": asdict(model.target),
        "members": [add(member, model.booster) for member in model.members],
        "blend": asdict(model.blend),
        "interval": interval
        and {**vars(interval), "spread": interval.spread and add(interval.spread)},
    }
    contents[manifest] = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    return contents


def write(model: "Model", folder: Path, manifest: str) -> None:
    contents = files(model, manifest)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)


def read(folder: Path, manifest: str) -> dict[str, Any]:
    """The keywords that rebuild the saved `Model`."""

    def member(names: dict[str, str]) -> Member:
        contents = {part: (folder / Path(name).name).read_bytes() for part, name in names.items()}
        loaded = Member(**contents)
        if names["graph"] != f"{loaded.key}.onnx":
            raise ValueError(f"{names['graph']} does not match its checksum")
        return loaded

    try:
        document = json.loads((folder / manifest).read_bytes())
        if document["format"] > FORMAT_VERSION:
            raise ValueError(f"its format, {document['format']}, needs a newer flexemble")
        if document["format"] == 1:
            document["blend"]["temperature"] = 1 / document["blend"].pop("sharpness")
        interval = document["interval"]
        if interval:
            spread = interval["spread"] and member(interval["spread"])
            interval = Interval(**{**_tuples(interval), "spread": spread})
        return {
            "schema": Schema.from_dict(document["schema"]),
            "target": Target(**_tuples(document["target"])),
            "members": [member(names) for names in document["members"]],
            "blend": Blend(**_tuples(document["blend"])),
            "interval": interval,
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"The model in {folder} cannot be loaded: {error}.") from error


def _tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in values.items()}
