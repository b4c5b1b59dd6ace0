"""A study as one run, with its tables and plots."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from .environment import mlflow_defaults

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from ..tables import TrainingTable


@mlflow_defaults()
def log_study(
    name: str,
    params: Mapping[str, Any],
    tables: Mapping[str, DataFrame],
    figures: Mapping[str, Figure],
    experiment: str | None = None,
    table: TrainingTable | None = None,
) -> str:
    """Log each table as NAME.json and each figure as NAME.png. Returns the link to them.

    The run is named after the study and the `table` that it was made on.
    """
    from .artifacts import upload
    from .layout import RunBatch
    from .runs import artifact_link, closing, log_batch, log_tables, open_run, table_name
    from .store import connect

    batch = RunBatch({key: str(value) for key, value in params.items()})
    with TemporaryDirectory() as folder:
        # The UI's table has no index, so one that carries labels becomes a column.
        flat = {k: t.reset_index() if any(t.index.names) else t for k, t in tables.items()}
        batch.attach(Path(folder), flat)
        for title, figure in figures.items():
            figure.savefig(Path(folder, f"{title}.png"), bbox_inches="tight")
        with connect(create=True) as client:
            title = f"{name} on {table_name(table)}" if table else name
            run = open_run(client, name, "study", experiment, adopt=True, title=title)
            with closing(client, run.info.run_id):
                log_batch(client, run, batch)
                if table:
                    log_tables(client, run.info.run_id, training=table)
                upload(client, run.info.run_id, Path(folder))
    return artifact_link(run)
