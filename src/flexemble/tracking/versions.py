"""Reading the registry."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from ..errors import UserError
from .artifacts import explained
from .disk import writing_to
from .keys import CHAMPION, TRAINING_RUN
from .relocation import find_moves
from .resolved import ResolvedModel
from .store import address, connect, sqlite_path, tolerating

ABSENT = "RESOURCE_DOES_NOT_EXIST"


def find_version(name: str, alias: str | None = None, version: str | None = None) -> ModelVersion:
    """The version that a number, alias, stage or "latest" names; by default the champion."""
    with connect(relocate=False) as client:  # A server asks every second, and must only read.
        model = require_model(client, name)
        wanted = version or alias or CHAMPION
        if wanted == "latest":
            found = latest_versions(client, model)
        elif version is None:
            number = model.aliases.get(wanted)
            found = [client.get_model_version(name, str(number))] if number else []
        elif version.isdecimal():
            found = []
            if 0 < int(version) < 2**31:
                with tolerating(ABSENT):
                    found = [client.get_model_version(name, version)]
        else:
            latest = latest_versions(client, model)
            found = [v for v in latest if str(v.current_stage).lower() == version.lower()]
        if not found:
            raise UserError(
                f"The model {name!r} has no {'version' if version else 'alias'} {wanted!r}. "
                "`flexemble models` lists its versions, and `flexemble promote` sets its champion."
            )
        return max(found, key=lambda v: int(v.version))


def logged_model_id(version: ModelVersion) -> str | None:
    """SQL stores keep it only in the version's source."""
    source = version.source or ""
    return version.model_id or (
        source[len("models:/") :] if source.startswith("models:/m-") else None
    )


def training_run_id(version: ModelVersion) -> str | None:
    """The version's own run is that of its candidate, where that was not the winner."""
    return version.tags.get(TRAINING_RUN) or version.run_id


def is_registered(name: str) -> bool:
    """False also where there is no store yet."""
    database = sqlite_path(mlflow.get_registry_uri())
    if database and not database.exists():
        return False
    with connect(relocate=False) as client:
        return find_model(client, name) is not None


def find_model(client: MlflowClient, name: str) -> RegisteredModel | None:
    with tolerating(ABSENT):
        return client.get_registered_model(name)
    return None


def champion_tags(client: MlflowClient, name: str) -> dict[str, str]:
    """Empty where there is no champion."""
    model = find_model(client, name)
    number = model and model.aliases.get(CHAMPION)
    return client.get_model_version(name, str(number)).tags if number else {}


def require_model(client: MlflowClient, name: str) -> RegisteredModel:
    if model := find_model(client, name):
        return model
    nearest = get_close_matches(name, [m.name for m in client.search_registered_models()], n=1)
    cure = f"Did you mean {nearest[0]!r}?" if nearest else "`flexemble models` lists them."
    raise UserError(f"There is no model {name!r} in {address()}. {cure}")


def every(search: Callable[..., Any], **arguments: Any) -> Iterator[Any]:
    """All the results of a client's paged search."""
    page = search(**arguments)
    yield from page
    while page.token:
        page = search(**arguments, page_token=page.token)
        yield from page


def latest_versions(client: MlflowClient, model: RegisteredModel) -> list[ModelVersion]:
    """The latest of each stage; or all, from a registry without stages, as Unity Catalog is."""
    return model.latest_versions or versions_of(client, model.name)


def versions_of(client: MlflowClient, name: str) -> list[ModelVersion]:
    """Oldest first. Unity Catalog takes no other filter, and leaves out tags and aliases."""
    quoted = f'"{name}"' if "'" in name else f"'{name}'"
    found = every(client.search_model_versions, filter_string=f"name = {quoted}")
    return sorted(found, key=lambda version: int(version.version))


def fetch(resolved: ResolvedModel, folder: str | Path) -> Path:
    """Download a model's files into `folder`, and return where they are."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    if not resolved.uri.startswith(("models:", "runs:", "mlflow-artifacts:")):
        return _download(resolved.uri, folder)
    with connect() as client:
        uri = resolved.uri
        if resolved.version is not None and (database := sqlite_path(mlflow.get_registry_uri())):
            # A store that was moved and is read-only, as in a container, still has its old paths.
            recorded = client.get_model_version_download_uri(resolved.name, str(resolved.version))
            uri = find_moves(database).get(recorded, uri)
        return _download(uri, folder)


def _download(uri: str, folder: str | Path) -> Path:
    with explained(f"Cannot fetch the model {uri}"), writing_to(folder):
        return Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(folder)))
