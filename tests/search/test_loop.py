import os
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from flexemble.learners.families import built_in_families
from flexemble.learners.family import Configuration
from flexemble.learners.space import Range
from flexemble.search import history
from flexemble.search.budget import Budget
from flexemble.search.clock import Stopwatch
from flexemble.search.history import History
from flexemble.search.journal import Journal
from flexemble.search.loop import Search
from flexemble.search.processes import ProcessWorkers
from flexemble.search.samplers import Cma, RandomSampler, Tpe
from flexemble.search.strategies import Listed, Sampling
from flexemble.search.workers import InlineWorker

SPACE = {"learning_rate": Range(0.05, 1), "max_depth": Range(1, 6, integer=True)}


def tuning():
    sampler = RandomSampler(2, np.random.default_rng(0))
    return Sampling("xgboost", SPACE, sampler, lambda values: {"trees": 2, **values})


def inline_search(problem, **settings):
    return Search(problem, InlineWorker(), built_in_families(), **settings)


def test_hangs_crashes_and_errors_cost_only_their_own_trials(make_problem):
    families = {
        "hangs": SimpleNamespace(uses_gpu=False, start=lambda *_: time.sleep(600)),
        "crashes": SimpleNamespace(uses_gpu=False, start=lambda *_: os.abort()),
        "raises": SimpleNamespace(uses_gpu=False, start=lambda *_: 1 / 0),
        "prior": built_in_families()["prior"],
    }
    problem, before = make_problem(), set(psutil.Process().children())
    with closing(ProcessWorkers(2, ["flexemble.search.jobs"])) as workers:
        search = Search(problem, workers, families, Budget(trial_timeout=3))
        search.run_counted("all", Listed(Configuration(family, {}) for family in families), 4)
    hung, crashed, raised, sound = search.history.trials()
    assert "stopped after 3 s" in hung.error and "worker died" in crashed.error
    assert "ZeroDivisionError" in raised.error
    assert search.history.complete() == [sound]
    assert set(psutil.Process().children()) == before


def test_workers_die_with_a_killed_driver_and_take_the_shared_rows_with_them(tmp_path):
    script = (
        "import time; from flexemble.search.processes import ProcessWorkers\n"
        "workers = ProcessWorkers(2); workers.share('rows')\n"
        "workers.submit(lambda _: time.sleep(600), 600); print(flush=True); time.sleep(600)"
    )
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], stdout=-1, env=environment) as driver:
        driver.stdout.readline()
        workers = psutil.Process(driver.pid).children()
        driver.kill()
    _, alive = psutil.wait_procs(workers, timeout=10)
    assert len(workers) == 2 and all(worker.status() == "zombie" for worker in alive)
    assert not list(tmp_path.glob("flexemble-*"))


def test_a_resumed_search_repeats_nothing_and_survives_a_torn_line(make_problem, tmp_path):
    problem = make_problem()
    first = inline_search(problem, history=History(journal=Journal(tmp_path)))
    first.run_counted("tuning", tuning(), 5)
    with (tmp_path / "trials.jsonl").open("a") as lines:
        lines.write('{"format": 1, "num')
    journal, fresh = Journal(tmp_path), []
    second = inline_search(problem, history=History(journal.read(), journal, fresh.append))
    second.run_counted("tuning", tuning(), 9)
    assert len(fresh) == 4 and len({trial.configuration.key for trial in journal.read()}) == 9
    np.testing.assert_array_equal(
        second.history.trials()[0].scores.outputs, first.history.trials()[0].scores.outputs
    )


def test_kept_predictions_are_bounded_and_the_best_stay(make_problem, monkeypatch):
    monkeypatch.setattr(history, "KEPT_OUTPUT_BYTES", 4 * 300 * 4)
    search = inline_search(make_problem())
    search.run_counted("tuning", tuning(), 12)
    kept = sorted(trial.loss for trial in search.history.complete())
    assert kept == sorted(trial.loss for trial in search.history.trials())[:4]


def test_a_spent_budget_still_yields_one_trial(make_problem):
    search = inline_search(make_problem(), budget=Budget(1, stopwatch=Stopwatch(elapsed=60)))
    search.run("tuning", tuning())
    assert len(search.history.complete()) == 1


@pytest.mark.parametrize(
    "make", [lambda rng: Tpe(3, rng), lambda rng: Cma([np.full(3, 0.8)], 0.2, rng)]
)
def test_guided_samplers_close_in_on_a_minimum(make):
    sampler, losses = make(np.random.default_rng(0)), []
    for _ in range(100):
        point = sampler.ask()
        losses.append(float(np.sum((point - 0.2) ** 2)))
        sampler.tell(point, losses[-1])
    assert np.median(losses[-30:]) < np.median(losses[:20]) / 2


def test_a_resumed_random_search_goes_on_past_its_earlier_draws(make_problem):
    search = inline_search(make_problem(folds=2))
    search.run_counted("tuning", tuning(), 40)
    resumed = tuning()
    for trial in search.history.trials():
        resumed.tell(trial)
    assert resumed.ask().configuration.key not in {
        trial.configuration.key for trial in search.history.trials()
    }


def test_cma_moves_to_a_good_guess_that_comes_in_late():
    cma = Cma([np.full(3, 0.1), np.full(3, 0.9)], 0.02, np.random.default_rng(0))
    quick, slow = cma.ask(), cma.ask()
    cma.tell(quick, 1)
    for _ in range(20):
        cma.tell(cma.ask(), 1)
    cma.tell(slow, 0.5)
    np.testing.assert_allclose(cma.ask(), slow, atol=0.1)
