"""MLflow's own server, started lean, on the local store."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

import mlflow

from ..options.ports import check_port
from .runs import UI_PORT
from .store import connect, server_address


def open_ui(port: int | None = None) -> None:
    """Say where the UI is. For a store with no server of its own, become that server."""
    if site := server_address():
        print(f"The tracking server has the UI: {site}/#/experiments?workflowType=machine_learning")
        return
    port = port or UI_PORT
    check_port("127.0.0.1", port, "The UI may be running already; if not, choose another --port.")
    with connect(create=True) as client:
        client.search_experiments(max_results=1)
    print(f"Starting the MLflow UI at http://127.0.0.1:{port}/#/experiments", end="")
    print("?workflowType=machine_learning\nCtrl-C stops it.", flush=True)
    _become_server(port)


def _become_server(port: int) -> NoReturn:
    environment = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # Saves a dozen processes.
        **os.environ,
        # Not as arguments, where other users of the machine could read a password.
        "MLFLOW_BACKEND_STORE_URI": mlflow.get_tracking_uri(),
        "MLFLOW_REGISTRY_STORE_URI": mlflow.get_registry_uri(),
    }
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    # Were artifacts proxied, training could not log to an experiment made in this UI.
    command += ["--workers", "1", "--no-serve-artifacts"]
    command += ["--default-artifact-root", Path("mlruns").resolve().as_uri()]
    command += ["--uvicorn-opts", "--log-level warning"]
    if os.name == "posix":
        os.execve(sys.executable, command, environment)
    sys.exit(subprocess.call(command, env=environment))
