"""What `train` and `load` do to the program that calls them."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from flexemble.tracking.environment import mlflow_defaults

TELEMETRY = "MLFLOW_DISABLE_TELEMETRY"
# MLflow sends nothing under pytest whatever the variable says, so this notes what it would read.
HOST = """
import gc, json, os, sys
import flexemble

def spy(event, arguments):
    if event == "sqlite3.connect" or (event == "import" and arguments[0] == "mlflow"):
        settings.add(os.environ.get("MLFLOW_DISABLE_TELEMETRY"))

settings = set()
sys.addaudithook(spy)
train, load = flexemble.train, flexemble.load
import polars, sklearn  # Importing these sets variables of their own.
before = dict(os.environ), gc.get_threshold()
{call}
assert (dict(os.environ), gc.get_threshold()) == before, os.environ.items() ^ before[0].items()
print(json.dumps(list(settings)))
"""


@pytest.mark.parametrize(
    "call", ["load('houses')", "train(sys.argv[1], 'price', name='hosted', **{quick})"]
)
def test_telemetry_is_off_during_a_call_and_nothing_stays_changed(
    client, trained, houses_csv, quick, monkeypatch, call
):
    monkeypatch.delenv(TELEMETRY)
    script = HOST.format(call=call.format(quick=quick))
    assert json.loads(subprocess.check_output([sys.executable, "-c", script, houses_csv])) == [
        "true"
    ]


def test_the_users_choice_of_telemetry_stands(monkeypatch):
    monkeypatch.setenv(TELEMETRY, "false")
    with mlflow_defaults():
        assert os.environ[TELEMETRY] == "false"
    assert os.environ[TELEMETRY] == "false"


def test_a_call_that_ends_leaves_telemetry_off_for_one_that_overlaps_it(monkeypatch):
    monkeypatch.delenv(TELEMETRY)
    with ExitStack() as second:
        with mlflow_defaults():
            second.enter_context(mlflow_defaults())
        assert os.environ[TELEMETRY] == "true"
    assert TELEMETRY not in os.environ
