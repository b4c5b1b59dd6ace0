"""Finding out before a search, and not after it, whether the store can take its model."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from uuid import uuid4

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ..options import Options
from . import artifacts, keys
from .disk import is_disk_full, writing_to
from .keys import CHAMPION
from .layout import save_options
from .store import StoreError, address, cause_of, tolerating, without_secrets
from .versions import ABSENT, find_model

# How stores answer a question about something that is not there.
_NOT_THERE = (ABSENT, "NOT_FOUND", "INVALID_PARAMETER_VALUE")
_NO_SUCH_CALL = "ENDPOINT_NOT_FOUND"


def check_artifact_store(client: MlflowClient, run_id: str, options: Options) -> None:
    """Send the run's first artifact, which takes the libraries and the rights that all will."""
    with writing_to(gettempdir()), TemporaryDirectory() as folder:
        save_options(Path(folder), options)
        artifacts.upload(client, run_id, Path(folder))


def check_registry(client: MlflowClient, name: str) -> None:
    """Refuse a store in which a model of this name could not be registered and promoted."""
    _check_logged_models(client)
    try:
        with tolerating(*_NOT_THERE):
            client.get_model_version_by_alias(name, CHAMPION)
        _try_writing(client, name)
    except NotImplementedError as error:  # The open-source Unity Catalog.
        raise _refusal(name, "it has no aliases or tags, which promotion needs") from error
    except MlflowException as error:
        if is_disk_full(error):
            raise  # The connection names the folder.
        raise _refusal(name, cause_of(error)) from error


def _check_logged_models(client: MlflowClient) -> None:
    """Ask for a model that is not there, to see whether the server knows the question."""
    try:
        with tolerating(*_NOT_THERE, "PERMISSION_DENIED"):
            client.get_logged_model(f"m-{uuid4().hex}")
    except MlflowException as error:
        if error.error_code != _NO_SUCH_CALL:
            raise
        raise StoreError(
            f"The server at {address()} cannot store logged models, which came with MLflow 3. "
            "Upgrade it, check MLFLOW_TRACKING_URI, or train with --no-register."
        ) from error


def _try_writing(client: MlflowClient, name: str) -> None:
    """Only a write shows that one is allowed. These leave the registry as it was."""
    if model := find_model(client, name):
        if interface := model.tags.get(keys.INTERFACE):
            client.set_registered_model_tag(name, keys.INTERFACE, interface)
        return
    # Not under the name itself: deleting that could take another training's version with it.
    trial_name = f"{name}_check_{uuid4().hex[:8]}"
    client.create_registered_model(trial_name, tags={keys.INTERFACE: "none"})
    with suppress(MlflowException):  # Training never needs the right to delete.
        client.delete_registered_model(trial_name)


def _refusal(name: str, cause: str) -> StoreError:
    registry = without_secrets(mlflow.get_registry_uri())
    return StoreError(
        f"The model registry at {registry} cannot take a model named {name!r}: {cause}. "
        "Choose another --name or MLFLOW_REGISTRY_URI, or train with --no-register."
    )
