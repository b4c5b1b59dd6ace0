"""Opening, filling and closing runs.

Only the client is used, never `mlflow.start_run`, so the caller's MLflow state stays as it was.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from urllib.parse import urlencode

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.tracking.context.registry import resolve_tags

from ..errors import UserError
from ..tables import TrainingTable
from . import keys
from .layout import RunBatch
from .store import server_address, tolerating, without_secrets
from .versions import ABSENT
from .workfolder import WorkFolder

UI_PORT = 5000
_COLUMN_TYPES = {"number": "double", "boolean": "boolean", "date": "datetime"}
_LONGEST_SCHEMA = 1_000_000  # MLflow refuses a longer one.


def open_run(
    client: MlflowClient,
    name: str,
    role: str,
    experiment: str | None,
    adopt: bool,
    title: str | None = None,
) -> Run:
    """Start a run, nested in the caller's if there is one.

    With `adopt`, the run that `mlflow run` made for this process is taken over instead.
    `name` is the default for both the experiment and the run's `title`.
    """
    active = mlflow.active_run()
    outer_id = active.info.run_id if active else os.environ.get("MLFLOW_RUN_ID")
    outer = client.get_run(outer_id) if outer_id else None
    experiment_id = _experiment_id(client, experiment, outer, default=name)
    tags = {keys.ROLE: role}
    # The UI shows a run's children only within its own experiment.
    if outer and outer.info.experiment_id == experiment_id:
        if adopt and not active and keys.ROLE not in outer.data.tags:
            client.set_tag(outer.info.run_id, keys.ROLE, role)
            client.update_run(outer.info.run_id, "RUNNING", title or name)
            return outer
        tags[keys.PARENT] = outer.info.run_id
    return client.create_run(experiment_id, tags=resolve_tags(tags), run_name=title or name)


def find_run(client: MlflowClient, run_id: str) -> Run:
    with tolerating(ABSENT, "INVALID_PARAMETER_VALUE"):
        if (run := client.get_run(run_id)).info.lifecycle_stage == "active":
            return run
    raise UserError(
        f"There is no run {run_id!r} in this MLflow store. Copy its ID from the run's page."
    )


@contextmanager
def closing(client: MlflowClient, run_id: str) -> Iterator[None]:
    """Mark the run finished, failed or killed, by how the block ends."""
    try:
        yield
    except BaseException as error:
        failed = isinstance(error, Exception)
        with suppress(Exception):  # The store may be what failed; the first error says more.
            client.set_terminated(run_id, "FAILED" if failed else "KILLED")
            if failed:
                client.set_tag(run_id, keys.ERROR, without_secrets(str(error))[:1000])
        raise
    client.set_terminated(run_id)


def mark_killed_runs(client: MlflowClient) -> None:
    """A killed process cannot close its run, so the next training does."""
    for work in WorkFolder.all():
        # The run may be another store's. In this order, so that one that just ended is left alone.
        with tolerating(ABSENT, "INVALID_PARAMETER_VALUE", "PERMISSION_DENIED"):
            if not work.is_held and client.get_run(work.run_id).info.status == "RUNNING":
                client.set_terminated(work.run_id, "KILLED")


def log_batch(client: MlflowClient, run: Run, batch: RunBatch, model_id: str | None = None) -> None:
    """Params cannot change, so those that `run` already has, as from `mlflow run`, are kept.

    With a `model_id`, the metrics are that logged model's too.
    """
    now = int(time.time() * 1000)
    client.log_batch(
        run.info.run_id,
        [Metric(key, value, now, step, model_id=model_id) for key, value, step in batch.metrics],
        [Param(key, value) for key, value in batch.params.items() if key not in run.data.params],
        [RunTag(key, value) for key, value in batch.tags.items()],
        synchronous=True,
    )


def log_tables(client: MlflowClient, run_id: str, **tables: TrainingTable | None) -> None:
    """Record each table's fingerprint, schema and source, and none of its rows."""
    inputs = [
        DatasetInput(_dataset(table), [InputTag("mlflow.data.context", context)])
        for context, table in tables.items()
        if table is not None
    ]
    client.log_inputs(run_id, inputs)


def table_name(table: TrainingTable) -> str:
    return PurePath(without_secrets(table.source)).name if table.source else "frame"


def comparison_link(run: Run, site: str | None = None) -> str:
    """Charts of the run's candidates, in the leaderboard's order."""
    view = {
        "workflowType": "machine_learning",  # Or MLflow opens an empty tracing page.
        "compareRunsMode": "CHART",
        "searchFilter": f"tags.{keys.PARENT}='{run.info.run_id}'",
        "orderByKey": f"metrics.`{keys.RANK}`",  # Sorting also unfolds a parent's children.
        "orderByAsc": "true",
    }
    return f"{_runs_page(run, site)}?{urlencode(view)}"


def artifact_link(run: Run, path: str = "", site: str | None = None) -> str:
    page = f"{_runs_page(run, site)}/{run.info.run_id}/artifacts/{path}".rstrip("/")
    return f"{page}?workflowType=machine_learning"


def _runs_page(run: Run, site: str | None) -> str:
    """An empty `site` gives a link for use inside the UI, wherever that is served."""
    if site is None:
        site = (server_address() or f"http://127.0.0.1:{UI_PORT}") + "/"
    return f"{site}#/experiments/{run.info.experiment_id}/runs"


def _experiment_id(client: MlflowClient, name: str | None, outer: Run | None, default: str) -> str:
    if name is None:
        if outer:
            return outer.info.experiment_id
        # `mlflow.set_experiment` sets this variable too.
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            return chosen
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or default
    if (experiment := client.get_experiment_by_name(name)) is None:
        with tolerating("RESOURCE_ALREADY_EXISTS"):
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return client.create_experiment(name, tags=kind)
        experiment = client.get_experiment_by_name(name)
    if experiment is None or experiment.lifecycle_stage != "active":
        raise UserError(
            f"The experiment {name!r} was deleted. Restore it with `mlflow experiments restore`, "
            "or name another with the experiment option."
        )
    return experiment.experiment_id


def _dataset(table: TrainingTable) -> Dataset:
    columns = [
        {"name": column.name, "type": _COLUMN_TYPES.get(column.kind, "string"), "required": True}
        for column in table.schema.columns
    ]
    schema = json.dumps({"mlflow_colspec": columns})
    source = table.source and without_secrets(table.source)
    return Dataset(
        name=table_name(table),
        digest=table.fingerprint[:32],
        source_type="local" if source else "code",
        source=json.dumps({"uri": source} if source else {"tags": {}}),
        schema=schema if len(schema) < _LONGEST_SCHEMA else None,
        profile=json.dumps({"num_rows": len(table.y), "target": table.target.name}),
    )
