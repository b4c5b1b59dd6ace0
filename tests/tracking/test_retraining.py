"""Retraining on a schedule: promotion, refitting and searching longer, against a real store."""

import json

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

import flexemble
from flexemble import UserError
from flexemble.tracking.workfolder import KEPT_SEARCHES, WorkFolder

pytestmark = pytest.mark.usefixtures("single_jobs_inline")

CUT = "2020-07-01"


@pytest.fixture(scope="module")
def panel(make_panel):
    return make_panel()


@pytest.fixture
def first(client, panel, request):
    """A champion of its own for each test, trained up to CUT."""
    name = "".join(filter(str.isalnum, request.node.name))
    return flexemble.train(panel[panel.date < CUT], "y", name=name, trials=5, jobs=1)


def members_of(result):
    client = MlflowClient()
    wanted = f"tags.mlflow.parentRunId = '{result.run_id}' and tags.`flexemble.winner` = 'true'"
    [child] = client.search_runs([client.get_run(result.run_id).info.experiment_id], wanted)
    table = pd.read_json(
        client.download_artifacts(child.info.run_id, "members.json"), orient="split"
    )
    params = [json.loads(text) for text in table.params]
    for own in params:
        own.pop("final_rounds", None)  # How a refit asks for the rounds, which are compared below.
    return list(
        zip(table.family, params, table.weight.round(9), table.rounds.fillna(0), strict=True)
    )


def test_a_refit_keeps_the_members_learns_the_new_rows_and_is_promoted(first, panel, cli, tmp_path):
    panel.to_csv(tmp_path / "tonight.csv", index=False)
    ran = cli("train", tmp_path / "tonight.csv", "--refit", first.name, "--jobs", 1, "--json")
    result = json.loads(ran.out)
    assert (result["name"], result["version"], result["promoted"]) == (first.name, 2, True)
    assert result["trials"] == len(first.model.members)

    again = flexemble.train(panel, refit=first.name, jobs=1)
    assert members_of(again) == members_of(first)
    assert MlflowClient().get_run(again.run_id).data.params["refit"] == f"{first.name}/2"
    assert not again.promoted  # It has nothing new.
    latest = panel[panel.date >= CUT]
    errors = [(run.model.predict(latest) - latest.y).abs().mean() for run in (first, again)]
    assert errors[1] < errors[0]


def test_ruined_retrainings_are_refused_and_real_drift_is_not(first, panel):
    def retrained(frame):
        return flexemble.train(frame, refit=f"{first.name}/1", jobs=1, time="date")

    def shuffled(column, rows):
        values = panel[column].copy()
        values[rows] = np.random.default_rng(0).permutation(values[rows])
        return panel.assign(**{column: values})

    is_new = panel.date >= CUT
    for ruined in (shuffled("y", is_new), shuffled("shop", is_new), shuffled("shop", panel.y > 0)):
        result = retrained(ruined)
        assert not result.promoted and "look broken" in result.reason
    assert not retrained(panel.assign(discount=panel.discount.mask(is_new))).promoted
    assert retrained(panel.assign(y=panel.y.mask(is_new, 3 * panel.y))).promoted


def test_a_column_that_came_loose_is_named_and_one_in_another_unit_passes(client):
    rng = np.random.default_rng(0)

    def retrained(count, change=lambda area: area):
        frame = pd.DataFrame({"rooms": rng.normal(size=count), "area": rng.normal(size=count)})
        frame["y"] = frame.rooms + 0.4 * frame.area + rng.normal(0, 0.8, count)
        frame["area"] = change(frame.area.to_numpy())
        return flexemble.train(frame, "y", name="loose", families=["linear"], trials=2, jobs=1)

    retrained(600)
    loose = retrained(900, rng.permutation)
    assert not loose.promoted and "relies on 'area'" in loose.reason
    assert retrained(900, lambda area: 10.76 * area).promoted


def test_one_more_month_is_enough_unless_the_search_was_starved(first, panel):
    longer = panel[panel.date <= CUT]
    assert not flexemble.train(longer, "y", name=first.name, trials=1, jobs=1).promoted
    result = flexemble.train(longer, "y", name=first.name, trials=5, jobs=1)
    assert result.promoted and "8 later row(s)" in result.reason


def test_what_cannot_be_refitted_is_named(first, panel, tmp_path):
    first.model.save(tmp_path / "saved")
    for options, cause in [
        ({"refit": tmp_path / "saved"}, "not how it was trained"),
        ({"refit": "nobody"}, "no model 'nobody'"),
        ({"refit": first.name, "max_depth": 2}, "cannot change"),
        ({"refit": first.name, "time_order": False}, "needs --time"),
    ]:
        with pytest.raises(UserError, match=cause):
            flexemble.train(panel, jobs=1, **options)


def test_a_booster_is_refitted_as_a_booster(client, houses):
    options = {"name": "small", "max_trees": 4, "max_depth": 2, "folds": 2, "jobs": 1}
    searched = flexemble.train(houses[:200], "price", trials=20, **options)
    result = flexemble.train(houses, refit="small", jobs=1, folds=2)
    assert members_of(result) == members_of(searched)
    assert result.model.booster and result.promoted, result.reason


def test_a_finished_run_is_searched_longer_as_a_new_run(first, panel):
    def trials_of(run_id):
        return pd.read_json(
            MlflowClient().download_artifacts(run_id, "trials.json"), orient="split"
        )

    table = panel[panel.date < CUT]
    with pytest.raises(UserError, match="above its 5 trials"):
        flexemble.train(table, resume=first.run_id)
    with pytest.raises(UserError, match="not the data"):
        flexemble.train(panel, resume=first.run_id, trials=8)
    longer = flexemble.train(table, resume=first.run_id, trials=8)
    assert (longer.trials, longer.version) == (8, 2)
    assert trials_of(longer.run_id).seconds[:5].tolist() == trials_of(first.run_id).seconds.tolist()
    assert MlflowClient().get_run(longer.run_id).data.tags["flexemble.continues"] == first.run_id


def test_only_the_latest_finished_searches_are_kept(no_store):
    for number in range(KEPT_SEARCHES + 2):
        work = WorkFolder(str(number))
        work.journal.mkdir(parents=True)
        work.start.write_text("{}")
        work.keep_search()
    kept = WorkFolder(work.run_id, is_finished=True)
    assert kept.start.is_file() and len(list(kept.path.parent.iterdir())) == KEPT_SEARCHES
