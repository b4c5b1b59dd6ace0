"""From what a user calls a model to its files."""

import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from ..errors import UserError
from ..runtime.model import Model
from ..runtime.storage import MANIFEST
from .environment import mlflow_defaults
from .keys import CHAMPION
from .resolved import ResolvedModel

_REGISTERED = re.compile(r"(?P<name>[^/:@]+)(?:@(?P<alias>[^/@]+)|/(?P<version>[^/@]+))?")


def load(reference: str | Path) -> Model:
    """Load NAME (its champion), NAME@alias, NAME/3, an MLflow model URI or a saved folder.

    If NAME is both registered and a folder, the registered model is meant. For the folder, give
    `./NAME` or a `Path`.
    """
    with TemporaryDirectory() as folder:
        return Model.load(download(resolve(reference), folder))


@mlflow_defaults()
def resolve(reference: str | Path) -> ResolvedModel:
    """Pin a reference to one version, without downloading it."""
    text = str(reference)
    parts = _registry_parts(text)
    if _is_saved_model(text):
        is_ambiguous = parts and isinstance(reference, str)
        if is_ambiguous and (registered := _registered_namesake(text, parts)):
            return registered
        folder = Path(text).resolve()
        return ResolvedModel(folder.name, None, str(folder))
    if parts:
        return _resolve_registered(**parts)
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


def _registry_parts(text: str) -> dict[str, str]:
    """The name, and any alias or version. Empty if the text cannot be a registered model's."""
    match = _REGISTERED.fullmatch(text.removeprefix("models:/"))
    if not match or text.startswith("."):
        return {}
    parts = {key: value for key, value in match.groupdict().items() if value}
    is_logged_model = text.startswith("models:/") and parts.keys() == {"name"}
    return {} if is_logged_model else parts


def _resolve_registered(
    name: str, alias: str = CHAMPION, version: str | None = None
) -> ResolvedModel:
    from .versions import find_version

    found = find_version(name, alias, version)
    alias_uri = None
    if version is None:
        alias_uri = f"models:/{name}@{alias}"
    elif not version.isdigit():  # A stage, or "latest".
        alias_uri = f"models:/{name}/{version}"
    number = int(found.version)
    uri = f"models:/{name}/{number}"
    return ResolvedModel(name, number, uri, alias_uri, found.creation_timestamp)


def _registered_namesake(text: str, parts: dict[str, str]) -> ResolvedModel | None:
    """The registered model that a saved folder would hide. Says so wherever there is doubt."""
    if not _may_have_registry():
        return None
    from .versions import is_registered

    try:
        if not is_registered(parts["name"]):
            return None
        registered = _resolve_registered(**parts)
    except UserError as error:
        print(f"Using the folder ./{text}, and not a registered model. {error}", file=sys.stderr)
        return None
    print(
        f"Using the registered model {text!r}, version {registered.version}. "
        f"For the folder of that name, give ./{text}",
        file=sys.stderr,
    )
    return registered


def _may_have_registry() -> bool:
    """False only if that is certain. It spares a saved folder the seconds of importing mlflow."""
    return (
        "mlflow" in sys.modules
        or any(name in os.environ for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"))
        or any(Path(name).exists() for name in ("mlflow.db", "mlruns"))
    )


def _is_saved_model(text: str) -> bool:
    return len(text) < 1000 and any(Path(text, name).is_file() for name in (MANIFEST, "MLmodel"))
