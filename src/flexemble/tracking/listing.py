"""The registry's contents, as plain records."""

from datetime import UTC, datetime
from typing import Any

from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from . import keys
from .references import CHAMPION
from .registry import is_held
from .store import connect
from .versions import every, require_model, versions_of


def list_versions(name: str | None = None) -> list[dict[str, Any]]:
    """A model's versions, oldest first. Without a name: each model's champion, else its latest."""
    with connect() as client:
        if name is not None:
            model = require_model(client, name)
            return [_describe(model, version) for version in versions_of(client, name)]
        records = []
        for model in every(client.search_registered_models):
            latest = max((int(version.version) for version in model.latest_versions), default=None)
            if number := model.aliases.get(CHAMPION, latest):
                records.append(_describe(model, client.get_model_version(model.name, str(number))))
        return records


def _describe(model: RegisteredModel, version: ModelVersion) -> dict[str, Any]:
    number, tags = int(version.version), version.tags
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
        "run_id": version.run_id,
        "reason": tags.get(keys.REASON),
    }
