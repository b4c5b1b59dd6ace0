"""Signals, kills and races, with real processes."""

import json
import os
import signal
from subprocess import PIPE

import pandas as pd
import pytest
from mlflow import MlflowClient

import flexemble
from flexemble.tracking.runs import mark_killed_runs
from flexemble.tracking.signals import undisturbed

LONG = ("--target", "price", "--max-trees", 3, "--folds", 3, "--jobs", 1, "--time-budget", 600)


def await_trials(process, client, processes):
    """The ID of the process's run, once the store has some of its trials."""
    run_id = processes.run_id(process)
    processes.wait_for(lambda: "search/trial_score" in client.get_run(run_id).data.metrics, process)
    return run_id


def test_ctrl_c_finishes_with_the_best_so_far(client, houses_csv, processes):
    words = ("flexemble", "train", houses_csv, *LONG, "--name", "stopped", "--json")
    with processes.running(*words, stdout=PIPE, stderr=PIPE) as process:
        run_id = await_trials(process, client, processes)
        os.killpg(process.pid, signal.SIGINT)  # A terminal signals the workers too.
        out, err = process.communicate()
    assert process.returncode == 0
    assert "Traceback" not in err
    result = json.loads(out)
    assert result["interrupted"]
    assert result["score"] < result["baseline_score"]
    assert client.get_run(run_id).info.status == "FINISHED"
    steps = [point.step for point in client.get_metric_history(run_id, "search/trial_score")]
    assert len(steps) == len(set(steps))
    assert flexemble.load("stopped").target.name == "price"


def test_a_killed_run_goes_on_where_it_stopped(client, cli, houses, houses_csv, processes):
    words = ("flexemble", "train", houses_csv, *LONG, "--name", "killed")
    with processes.running(*words, stderr=PIPE) as process:
        run_id = await_trials(process, client, processes)
        assert "still going" in cli("train", houses_csv, "--resume", run_id).err
        mark_killed_runs(client)
        assert client.get_run(run_id).info.status == "RUNNING"
    mark_killed_runs(client)  # As the next training does.
    assert client.get_run(run_id).info.status == "KILLED"
    history = client.get_metric_history(run_id, "search/trial_score")
    assert "--resume" in cli("register", run_id).err
    with pytest.raises(flexemble.UserError, match="not the data"):
        flexemble.train(houses[1:], resume=run_id)
    with pytest.raises(flexemble.UserError, match="seed=0"):
        flexemble.train(houses_csv, resume=run_id, seed=1)

    # Too short to find those scores again.
    result = flexemble.train(houses_csv, resume=run_id, time_budget=1)
    assert (result.run_id, result.name, result.version) == (run_id, "killed", 1)
    assert client.get_run(run_id).info.status == "FINISHED"
    trials = pd.read_json(client.download_artifacts(run_id, "trials.json"), orient="split")
    assert trials["number"].is_unique
    scores = trials.set_index("number")["score"][[point.step for point in history]]
    assert list(scores) == pytest.approx([point.value for point in history])
    assert "has finished" in cli("train", houses_csv, "--resume", run_id).err


def test_a_terminated_run_marks_itself_killed(client, houses_csv, processes):
    words = ("flexemble", "train", houses_csv, *LONG, "--name", "ended")
    with processes.running(*words, stderr=PIPE) as process:
        run_id = processes.run_id(process)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert client.get_run(run_id).info.status == "KILLED"


def test_two_at_once_on_a_new_store_leave_the_better_one_champion(no_store, houses_csv, processes):
    def train(rates):
        words = ("--target", "price", "--method", "traditional", "--max-trees", 5, "--trials", 2)
        words += ("--range", f"learning_rate={rates}", "--folds", 3, "--jobs", 1, "--json")
        return processes.running("flexemble", "train", houses_csv, *words, stdout=PIPE)

    with train("0.5:0.6") as good, train("0.01:0.02") as poor:
        better, worse = (json.loads(process.communicate()[0]) for process in (good, poor))
    assert {better["version"], worse["version"]} == {1, 2}
    champion = MlflowClient().get_model_version_by_alias("houses", "champion")
    assert champion.run_id == better["run_id"]


def test_one_ctrl_c_waits_for_the_store_and_a_second_does_not():
    def press(times, deliver):
        with undisturbed(deliver):
            for _ in range(times):
                signal.raise_signal(signal.SIGINT)
                survived.append(True)

    survived = []
    press(1, deliver=False)
    with pytest.raises(KeyboardInterrupt):
        press(1, deliver=True)
    with pytest.raises(KeyboardInterrupt):
        press(2, deliver=False)
    assert len(survived) == 3
