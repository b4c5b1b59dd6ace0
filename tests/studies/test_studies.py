import numpy as np
import pytest
from mlflow import MlflowClient

from flexemble.cli import main
from flexemble.options import TableOptions
from flexemble.search.workers import InlineWorker
from flexemble.studies import paper, thesis
from flexemble.studies.bench import Bench
from flexemble.tables import load_training_table


@pytest.fixture
def bench(make_frame):
    table = load_training_table(make_frame(count=100), TableOptions.parse(target="y"))
    return Bench(table, InlineWorker(), "mae", 0)


def test_flexibility_reports_every_scenario_on_folds_and_held_out_rows(bench):
    tables = thesis.flexibility(bench, 2).tables
    for table in (tables["cross_validated"], tables["held_out"]):
        assert table.scenario.tolist() == [1, 2, 3, 4]
        expected = 100 * (table.T5 - table.F5) / (table.T5 - table.T6)
        np.testing.assert_allclose(table.improvement_percent, expected)


def test_approaches_follows_each_search_tree_by_tree(bench):
    table = thesis.approaches(bench, 20).tables["by_tree"].set_index(["search", "tree"])
    assert table.learning_rate["traditional"].nunique() == 1
    assert table.learning_rate["holistic"].nunique() == 5
    assert table.score["incremental", 5] < table.score["incremental", 1]


def test_difficulty_and_rounding_summarise_their_trials(bench):
    table = thesis.difficulty(bench, 4).tables["random_scores"]
    assert len(table) == 4 and table["mean"].between(table.best, table.worst).all()
    table = thesis.rounding(bench, 8).tables["best_scores"]
    assert table.trials.tolist() == [2, 4, 8] and table.quniform.is_monotonic_decreasing


def test_the_papers_comparison_has_every_column(bench, monkeypatch):
    monkeypatch.setattr(paper, "SAMPLERS", ("grid",))
    tables = paper.ensembles(bench, trials=4, repeats=1).tables
    learners = ["lasso", "forest", "xgboost", "svm"]
    assert list(tables["scores"])[1:] == [*learners, "average", "stacked", "cowe", "cowe-ith"]
    assert tables["configurations"].learner.tolist() == learners


def test_a_study_is_logged_with_its_tables_and_plots(make_frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store := f"sqlite:///{tmp_path}/mlflow.db")
    make_frame(3).to_csv("rows.csv", index=False)
    assert main(["study", "4", "rows.csv", "--target", "y", "--trials", "25", "--jobs", "1"]) == 0
    assert "best_mean" in capsys.readouterr().out
    client = MlflowClient(store)
    (run,) = client.search_runs([found.experiment_id for found in client.search_experiments()])
    assert {a.path for a in client.list_artifacts(run.info.run_id)} == {"rates.json", "rates.png"}
    assert main(["study", "9", "rows.csv", "--target", "y"]) == 2
