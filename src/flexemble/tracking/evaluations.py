"""An evaluation as a run, linked to the version that was evaluated."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from . import keys
from .artifacts import upload
from .environment import mlflow_defaults
from .layout import RunBatch
from .resolved import ResolvedModel
from .runs import closing, log_batch, open_run
from .store import connect, tolerating
from .versions import ABSENT, logged_model_id


@mlflow_defaults()
def log_evaluation(
    resolved: ResolvedModel,
    source: str,
    figures: Mapping[str, float | None],
    tables: Mapping[str, pd.DataFrame],
    drifted: list[str],
) -> str:
    """In the experiment that trained the version. Returns the run's ID."""
    params = {"model": resolved.name, "version": str(resolved.version), "data": source}
    batch = RunBatch(params, {keys.NAME: resolved.name, keys.DRIFTED: json.dumps(drifted[:20])})
    for name, value in figures.items():
        batch.measure(name, [(0, value)])
    with connect() as client, TemporaryDirectory() as folder:
        version = client.get_model_version(resolved.name, str(resolved.version))
        experiment = None
        if version.run_id:
            with tolerating(ABSENT):
                experiment_id = client.get_run(version.run_id).info.experiment_id
                experiment = client.get_experiment(experiment_id).name
        title = f"{resolved.name} {resolved.version} on {source}"
        run = open_run(client, title, "evaluation", experiment or resolved.name, adopt=False)
        with closing(client, run.info.run_id):
            batch.attach(Path(folder), {name: each for name, each in tables.items() if len(each)})
            log_batch(client, run, batch, logged_model_id(version))
            upload(client, run.info.run_id, Path(folder))
    return run.info.run_id
