import os
import time
from contextlib import closing

import joblib
import pytest

from flexemble.search import machine
from flexemble.search.processes import ProcessWorkers


@pytest.mark.parametrize(("limit", "workers"), [("max\n", joblib.cpu_count()), (f"{2**30}\n", 1)])
def test_a_containers_memory_limit_caps_the_workers(tmp_path, monkeypatch, limit, workers):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(machine, "MEMORY_LIMITS", [tmp_path / "absent", tmp_path / "memory.max"])
    assert machine.usable_workers() == workers


def test_a_large_table_leaves_room_for_fewer_workers(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(str(2 * 2**30))
    monkeypatch.setattr(machine, "MEMORY_LIMITS", [tmp_path / "memory.max"])
    monkeypatch.setattr(machine.joblib, "cpu_count", lambda: 8)
    assert machine.usable_workers(table_bytes=2**20) == 3
    assert machine.usable_workers(table_bytes=100 * 2**20) == 1


def test_workers_that_are_given_up_run_no_jobs(make_problem):
    with closing(ProcessWorkers(3)) as workers:
        workers.keep(1)
        workers.share(make_problem())
        jobs = [workers.submit(lambda _: os.getpid(), 60) for _ in range(6)]
        assert len({job.result() for job in jobs}) == workers.count == 1


def test_only_one_worker_ever_gets_the_jobs_that_use_a_gpu():
    def process_id(_):
        time.sleep(0.05)
        return os.getpid()

    with closing(ProcessWorkers(2)) as workers:
        on_gpu = [workers.submit(process_id, 60, uses_gpu=True) for _ in range(4)]
        assert len({job.result() for job in on_gpu}) == 1
        on_cpu = [workers.submit(process_id, 60) for _ in range(4)]
        assert len({job.result() for job in on_cpu}) == 2


def test_without_openmp_a_run_goes_on_without_lightgbm_and_names_the_cure(
    fit_table, make_frame, tmp_path, monkeypatch, capfd
):
    (tmp_path / "lightgbm.py").write_text(
        "raise OSError('libgomp.so.1: cannot open shared object')"
    )
    monkeypatch.syspath_prepend(tmp_path)  # The workers inherit the path.
    outcome = fit_table(make_frame(), trials=9, jobs=2)
    assert [trial.status for trial in outcome.trials] == ["complete"] * 9
    assert "lightgbm" not in {trial.family for trial in outcome.trials}
    (note,) = outcome.notes
    assert "libgomp.so.1" in note and "install libgomp1" in note
    assert "Traceback" not in capfd.readouterr().err
