"""The registry's contents, as plain records."""

from datetime import UTC, datetime
from typing import Any

from mlflow import MlflowClient
from mlflow.entities.model_registry import RegisteredModel

from . import keys
from .keys import CHAMPION
from .registry import is_held
from .store import connect
from .versions import (
    every,
    find_model,
    latest_versions,
    require_model,
    training_run_id,
    versions_of,
)


def list_versions(name: str | None = None) -> list[dict[str, Any]]:
    """A model's versions, oldest first. Without a name: each model's champion, else its latest."""
    with connect() as client:
        if name is None:
            return _champions(client)
        model = require_model(client, name)
        return [_describe(client, model, int(v.version)) for v in versions_of(client, name)]


def _champions(client: MlflowClient) -> list[dict[str, Any]]:
    records = []
    for found in every(client.search_registered_models):
        model = find_model(client, found.name)  # A search may leave out its aliases.
        if model is None:
            continue  # It has just been deleted.
        if CHAMPION in model.aliases:
            records.append(_describe(client, model, int(model.aliases[CHAMPION])))
        elif numbers := [int(v.version) for v in latest_versions(client, model)]:
            records.append(_describe(client, model, max(numbers)))
    return records


def _describe(client: MlflowClient, model: RegisteredModel, number: int) -> dict[str, Any]:
    version = client.get_model_version(model.name, str(number))
    tags = version.tags
    aliases = sorted(alias for alias, target in model.aliases.items() if int(target) == number)
    created = datetime.fromtimestamp(version.creation_timestamp // 1000, UTC)
    return {
        "name": model.name,
        "version": number,
        "aliases": aliases,
        "held": CHAMPION in aliases and is_held(model),
        "candidate": tags.get(keys.CANDIDATE),
        "metric": tags.get(keys.METRIC),
        "score": float(tags[keys.SCORE]) if keys.SCORE in tags else None,
        "data": tags.get(keys.DATA),
        "created": created.isoformat(),
        "run_id": training_run_id(version),
        "reason": tags.get(keys.REASON),
    }
