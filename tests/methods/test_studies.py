from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from flexemble.cli import main
from flexemble.methods.studies import paper, thesis
from flexemble.methods.studies.protocol import Protocol
from flexemble.options import TableOptions
from flexemble.search.workers import InlineWorker
from flexemble.tables import load_training_table


@pytest.fixture
def protocol(make_frame):
    table = load_training_table(make_frame(count=100), TableOptions.parse(target="y"))
    return Protocol(table, InlineWorker(), "mae", 0)


def test_flexibility_reports_every_scenario_on_folds_and_held_out_rows(protocol):
    tables = thesis.flexibility(protocol, 2).tables
    for table in (tables["cross_validated"], tables["held_out"]):
        assert table.scenario.tolist() == [1, 2, 3, 4]
        assert (table.T6 < table.T5).sum() >= 3  # Two trials each draw the same values.
    assert not np.allclose(tables["cross_validated"].F5, tables["held_out"].F5)


def test_an_improvement_is_measured_against_a_sixth_tree():
    scores = pd.DataFrame({"T5": [10, 10, 10], "T6": [8, 8, 10], "F5": [9, 11, 9]})
    np.testing.assert_array_equal(thesis.improvement_percent(scores), [50, -50, np.nan])


def test_approaches_follows_each_search_tree_by_tree(protocol):
    table = thesis.approaches(protocol, 20).tables["by_tree"].set_index(["search", "tree"])
    assert table.learning_rate["traditional"].nunique() == 1
    assert table.learning_rate["holistic"].nunique() == 5
    assert table.score["incremental", 5] < table.score["incremental", 1]


@pytest.fixture
def scripted_losses(monkeypatch, protocol):
    """Every search gives these errors, in the target's units."""
    errors = [5, 7, 3, 9, 4, 1, 8, 3]
    trials = [SimpleNamespace(loss=error / protocol.rows.target.scale) for error in errors]
    monkeypatch.setattr(thesis, "_tune", lambda *_: trials)


def test_difficulty_gives_the_mean_best_and_worst_of_each_kind(protocol, scripted_losses):
    table = thesis.difficulty(protocol, 8).tables["random_scores"]
    np.testing.assert_allclose(table[["mean", "best", "worst"]], [[5, 1, 9]] * 4)


def test_rounding_gives_the_best_after_a_quarter_half_and_all_trials(protocol, scripted_losses):
    table = thesis.rounding(protocol, 8).tables["best_scores"]
    np.testing.assert_allclose(table, [[2, 5, 5], [4, 3, 3], [8, 1, 1]])


def test_difficulty_and_rounding_search_differently_for_each_column(protocol):
    assert thesis.difficulty(protocol, 4).tables["random_scores"]["mean"].nunique() == 4
    table = thesis.rounding(protocol, 4).tables["best_scores"]
    assert (table.uniform != table.quniform).all()
    np.testing.assert_allclose(table.uniform, table.quniform, rtol=0.1)


def test_the_papers_comparison_has_every_column(protocol, monkeypatch):
    monkeypatch.setattr(paper, "SAMPLERS", ("grid",))
    tables = paper.ensembles(protocol, trials=4, repeats=1).tables
    learners = ["lasso", "forest", "xgboost", "svm"]
    assert list(tables["scores"])[1:] == [*learners, "average", "stacked", "cowe", "cowe-ith"]
    assert tables["configurations"].learner.tolist() == learners


def test_a_result_is_rounded_and_titled_for_reading(protocol, scripted_losses):
    result = thesis.rounding(protocol, 8)
    result.tables["thirds"] = pd.DataFrame({"tree": [1], "kind": ["a"], "score": [1 / 3]})
    shown = result.for_reading("costs in $_$.csv")
    assert shown.tables["thirds"].to_numpy().tolist() == [[1, "a", 0.33333]]
    assert shown.figures["progress"].get_suptitle() == "costs in $_$.csv"
    shown.figures["progress"].draw_without_rendering()


def test_a_study_is_logged_with_its_tables_and_plots(make_frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store := f"sqlite:///{tmp_path}/mlflow.db")
    make_frame(3).to_csv("rows.csv", index=False)
    assert main(["study", "4", "rows.csv", "--target", "y", "--trials", "25", "--jobs", "1"]) == 0
    assert "best_mean" in capsys.readouterr().out
    client = MlflowClient(store)
    (run,) = client.search_runs([found.experiment_id for found in client.search_experiments()])
    assert {a.path for a in client.list_artifacts(run.info.run_id)} == {"rates.json", "rates.png"}
    assert (run.info.run_name, run.data.params["table"]) == ("schedules on rows.csv", "rows.csv")
    assert main(["study", "9", "rows.csv", "--target", "y"]) == 2
