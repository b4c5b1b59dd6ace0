"""Runs that fail late: the message says why, and what was finished is kept."""

import errno
import re
import shutil
import sqlite3

from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy.exc import OperationalError

import flexemble
from flexemble.errors import UserError
from flexemble.tracking import layout
from flexemble.tuner import Tuner

QUICK = ("--target", "price", "--method", "traditional", "--max-trees", 5, "--trials", 2)
QUICK += ("--folds", 3, "--jobs", 1)


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failed_final_fit_can_be_resumed(client, cli, houses_csv, monkeypatch):
    def fail_at_the_end(*arguments, **settings):
        fit(*arguments, **settings)
        raise UserError("No final fit succeeded.")

    fit = Tuner.fit
    with monkeypatch.context() as patch:
        patch.setattr(Tuner, "fit", fail_at_the_end)
        failed = cli("train", houses_csv, *QUICK, "--name", "unfitted")
    run_id = re.search(r"--resume (\w+)", failed.err)[1]
    assert flexemble.train(houses_csv, resume=run_id).promoted


def test_each_full_disk_is_named_and_the_model_outlasts_them_all(
    client, cli, shared_folder, houses_csv, monkeypatch, caplog
):
    def train_while(owner, name, failure, *words):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, failure)
            reply = cli("train", houses_csv, *words)
        assert reply.status == 2
        assert "The trained model is safe" in reply.err
        assert "Traceback" not in reply.err + caplog.text
        return reply.err

    def copy_until_a_model(source, *arguments, copy=shutil.copy2, **settings):
        (no_space if str(source).endswith(".onnx") else copy)(source, *arguments, **settings)

    told = train_while(shutil, "copy2", copy_until_a_model, *QUICK, "--name", "cramped")
    assert f"no space left for {shared_folder}/mlruns/" in told
    run_id = re.search(r"flexemble register (\w+)", told)[1]

    told = train_while(layout, "save_results", no_space, "--resume", run_id)
    assert f"no space left for {shared_folder}/home/runs/{run_id}." in told

    def fill_the_database(store, *_, **__):
        with store.ManagedSessionMaker():
            raise OperationalError("", {}, sqlite3.OperationalError("database or disk is full"))

    told = train_while(SqlAlchemyStore, "create_run", fill_the_database, "--resume", run_id)
    assert f"no space left for {shared_folder}." in told

    assert "cramped version 1 as champion" in cli("register", run_id).out
