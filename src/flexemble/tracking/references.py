"""From what a user calls a model to its files."""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from ..errors import UserError
from ..runtime.model import Model
from ..runtime.storage import MANIFEST
from .environment import mlflow_defaults

CHAMPION, CHALLENGER = "champion", "challenger"
_REGISTERED = re.compile(r"(?P<name>[^/:@]+)(?:@(?P<alias>[^/@]+)|/(?P<version>[^/@]+))?")


@dataclass(frozen=True)
class ResolvedModel:
    name: str
    version: int | None  # None outside the registry.
    uri: str  # Names these files, and no others, whatever becomes of an alias.
    follows_alias: bool = False  # Then resolving the reference again may give another version.


def load(reference: str | Path) -> Model:
    """Load NAME (its champion), NAME@alias, NAME/3, an MLflow model URI or a saved folder."""
    with TemporaryDirectory() as folder:
        return Model.load(download(resolve(reference), folder))


@mlflow_defaults()
def resolve(reference: str | Path) -> ResolvedModel:
    """Pin a reference to one version, without downloading it."""
    text = str(reference)
    if _is_saved_model(text):
        folder = Path(text).resolve()
        return ResolvedModel(folder.name, None, str(folder))
    parts = _REGISTERED.fullmatch(text.removeprefix("models:/"))
    is_logged_model = text.startswith("models:/") and parts and parts.lastgroup == "name"
    if parts and not is_logged_model and not text.startswith("."):
        from .versions import find_version

        version = int(find_version(**parts.groupdict()).version)
        pinned = f"models:/{parts['name']}/{version}"
        return ResolvedModel(parts["name"], version, pinned, not (parts["version"] or "").isdigit())
    if ":/" in text:
        return ResolvedModel(text.rstrip("/").rpartition("/")[2], None, text)
    raise UserError(
        f"{text!r} is not a model. Give NAME, NAME@alias, NAME/3, an MLflow model URI, "
        f"or a folder that holds {MANIFEST}."
    )


@mlflow_defaults()
def download(resolved: ResolvedModel, folder: str | Path) -> Path:
    """Fetch the model into `folder`, unless it is local. Returns the folder for `Model.load`."""
    if _is_saved_model(resolved.uri):
        root = Path(resolved.uri)
    else:
        from .versions import fetch

        root = fetch(resolved, folder)
        if root.is_dir() and not any(root.iterdir()):
            raise UserError(
                f"The files of {resolved.uri} are missing from MLflow's artifact store. "
                "If the store was moved, keep mlruns beside mlflow.db."
            )
    if (root / "MLmodel").is_file():
        flavors = yaml.safe_load((root / "MLmodel").read_bytes()).get("flavors", {})
        root /= flavors.get("python_function", {}).get("data", "")
    if not (root / MANIFEST).is_file():
        raise UserError(f"{resolved.uri} was not made by flexemble. Load it with mlflow.pyfunc.")
    return root


def _is_saved_model(text: str) -> bool:
    return len(text) < 1000 and any(Path(text, name).is_file() for name in (MANIFEST, "MLmodel"))
