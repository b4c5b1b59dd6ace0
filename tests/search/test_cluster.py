import os
import time
from contextlib import closing

import distributed
import pytest

from flexemble import UserError
from flexemble.search.cluster import DaskWorkers


@pytest.fixture(scope="module")
def cluster():
    settings = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=2, **settings) as started:
        yield started


def test_a_cluster_finds_what_one_core_does(cluster, fit_table, make_frame):
    options = {"trials": 10, "max_trees": 3}
    remote = fit_table(make_frame(), scheduler=cluster.scheduler_address, **options)
    local = fit_table(make_frame(), **options)
    assert [trial.score for trial in remote.trials] == [trial.score for trial in local.trials]


def test_a_killed_worker_costs_no_result(cluster, make_problem, tmp_path):
    def die_once(problem):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), 9)
        return len(problem.rows)

    with closing(DaskWorkers(cluster.scheduler_address)) as workers:
        workers.share(make_problem())
        futures = [workers.submit(die_once, 60) for _ in range(4)]
        assert [future.result() for future in futures] == [300] * 4
    assert (tmp_path / "died").exists()


def test_a_bad_address_is_refused():
    with pytest.raises(UserError, match="No Dask scheduler answers"):
        DaskWorkers("nonsense://127.0.0.1:1")


def test_time_in_the_queue_behind_an_overrun_is_not_held_against_a_job(cluster, make_problem):
    with closing(DaskWorkers(cluster.scheduler_address)) as workers:
        workers.share(make_problem())
        overruns = [workers.submit(lambda _: time.sleep(3), 0.2) for _ in range(2)]
        healthy = [workers.submit(lambda problem: len(problem.rows), 1.5) for _ in range(4)]
        assert [job.result() for job in healthy] == [300] * 4
        assert all("given up" in str(job.exception()) for job in overruns)
