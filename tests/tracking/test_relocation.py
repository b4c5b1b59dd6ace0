"""Project folders that are moved or copied, with their stores inside."""

import shutil
import sqlite3
from functools import partial
from pathlib import Path

import mlflow
import numpy as np
import pytest

import flexemble
from flexemble.tracking.relocation import find_moves

pytestmark = pytest.mark.usefixtures("single_jobs_inline")


@pytest.fixture
def enter(no_store, monkeypatch):
    """Go to a folder, and use the store in it, or else the one named."""

    def enter(folder, database="mlflow.db"):
        (no_store / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(no_store / folder)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path(database).resolve()}")

    return enter


@pytest.fixture
def train(houses, quick):
    def train(drift=0):
        frame = houses.assign(price=houses["price"] + drift)
        return flexemble.train(frame, "price", name="houses", **quick)

    return train


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_copy_leaves_its_original_alone_and_goes_on_after_a_move(no_store, enter, train, houses):
    enter("original")
    first = train()
    shutil.copytree(no_store / "original", no_store / "a copy")
    original = contents(no_store / "original")

    enter("a copy")
    assert train(drift=500).promoted
    assert contents(no_store / "original") == original

    shutil.rmtree(no_store / "original")
    (no_store / "a copy").rename(no_store / "moved")
    enter("moved")
    expected = first.model.predict(houses)
    np.testing.assert_array_equal(flexemble.load("houses/1").predict(houses), expected)
    pyfunc = mlflow.pyfunc.load_model("models:/houses/1")
    np.testing.assert_array_equal(pyfunc.predict(houses), expected)
    assert train(drift=1000).promoted
    assert {path.name for path in no_store.iterdir()} == {"home", "moved"}


@pytest.mark.parametrize("transfer", [shutil.copytree, shutil.move])
def test_a_store_without_files_moves_too(no_store, shared_folder, transfer):
    database = no_store / "old/mlflow.db"
    database.parent.mkdir()
    shutil.copy(shared_folder / "mlflow.db", database)
    with sqlite3.connect(database) as store:
        store.execute("UPDATE experiments SET artifact_location = ?", [f"{no_store}/old/mlruns/0"])
        store.execute("DELETE FROM runs")
    store.close()
    transfer(no_store / "old", no_store / "new")
    moves = find_moves(no_store / "new/mlflow.db")
    assert moves[f"{no_store}/old/mlruns/0"] == (no_store / "new/mlruns/0").as_uri()


def test_a_database_copied_alone_reads_the_originals_files_and_writes_its_own(
    enter, train, trained, shared_folder
):
    original = contents(shared_folder / "mlruns")
    enter("copy")
    shutil.copy(shared_folder / "mlflow.db", "mlflow.db")
    assert flexemble.load("houses/1").size == trained.model.size
    train()
    assert contents(shared_folder / "mlruns") == original


def test_files_kept_away_from_the_database_stay_there(no_store, enter, train):
    (no_store / "databases/mlruns/1").mkdir(parents=True)  # Another store's.
    enter("project", database="../databases/mlflow.db")
    train()
    assert not find_moves(no_store / "databases/mlflow.db")

    (no_store / "project/mlruns").rename(no_store / "unmounted")
    with pytest.raises(flexemble.UserError, match="files of models:/houses/1 are missing"):
        flexemble.load("houses")
    (no_store / "unmounted").rename(no_store / "project/mlruns")
    assert flexemble.load("houses").target.name == "price"


def test_a_moved_store_that_is_read_only_gives_its_models(no_store, enter, train, monkeypatch):
    enter("old")
    train()
    (no_store / "old").rename(no_store / "new")
    enter("new")
    before = contents(no_store / "new")

    def read_only(connect, *arguments, **settings):
        store = connect(*arguments, **settings)
        store.execute("PRAGMA query_only = true")  # File permissions do not stop root.
        return store

    monkeypatch.setattr(sqlite3, "connect", partial(read_only, sqlite3.connect))
    assert flexemble.load("houses").target.name == "price"
    assert contents(no_store / "new") == before
