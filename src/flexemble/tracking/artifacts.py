"""Copying files to and from MLflow's artifact store: a folder, a bucket or a server."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from mlflow import MlflowClient
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.runs_artifact_repo import RunsArtifactRepository
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

from .disk import DiskFullError, writing_to
from .store import StoreError, cause_of, without_secrets


def upload(client: MlflowClient, run_id: str, folder: Path) -> None:
    """Add the folder's contents to the run's artifacts."""
    files = run_files(client, run_id)
    with writing_artifacts(files.artifact_uri):
        files.log_artifacts(str(folder))


def download(client: MlflowClient, run_id: str, path: str, folder: str | Path) -> Path:
    """Fetch one of the run's artifacts into `folder`, and return its path there."""
    files = run_files(client, run_id)
    with explained(f"Cannot read {path!r} in {files.artifact_uri}"), writing_to(folder):
        return Path(files.download_artifacts(path, str(folder)))


def list_paths(client: MlflowClient, run_id: str, path: str) -> list[str]:
    """The paths of what a folder among the run's artifacts holds."""
    files = run_files(client, run_id)
    with explained(f"Cannot read {path!r} in {files.artifact_uri}"):
        return [file.path for file in files.list_artifacts(path)]


def run_files(client: MlflowClient, run_id: str) -> ArtifactRepository:
    """Looked up anew. The client remembers by run ID, which a copied project shares."""
    return RunsArtifactRepository(f"runs:/{run_id}", client.tracking_uri).repo


@contextmanager
def writing_artifacts(uri: str) -> Iterator[None]:
    """Turn a failure to write there into a StoreError that names the place."""
    is_local = is_local_uri(uri, is_tracking_or_registry_uri=False)
    on_disk = writing_to(local_file_uri_to_path(uri)) if is_local else nullcontext()
    with explained(f"Cannot write to MLflow's artifact store at {uri}"), on_disk:
        yield


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn any error of an artifact store into a StoreError that begins with `failure`."""
    try:
        yield
    except DiskFullError:
        raise
    except ImportError as error:
        raise StoreError(
            f"{without_secrets(failure)}: {cause_of(error)}. Install that package."
        ) from error
    except Exception as error:  # Each cloud's library has errors of its own.
        raise StoreError(f"{without_secrets(failure)}: {cause_of(error)}.") from error
