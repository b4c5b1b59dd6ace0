"""Versions, aliases and references, in a real store."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest

import flexemble
from flexemble.errors import UserError
from flexemble.tracking import download, resolve
from flexemble.tracking.publishing import candidate_runs, register_run
from flexemble.tracking.refitting import find_origin
from flexemble.tracking.versions import logged_model_id

pytestmark = pytest.mark.usefixtures("single_jobs_inline")


def aliases(client, name):
    return {alias: int(v) for alias, v in client.get_registered_model(name).aliases.items()}


def test_nightly_retraining_can_be_trusted_with_the_champion(client, cli, houses, quick):
    def retrain(frame, **options):
        return flexemble.train(frame, "price", name="nightly", **quick | options)

    drifted = houses.assign(price=houses["price"].max() - houses["price"] + 100)
    assert retrain(houses).promoted
    reseeded = retrain(houses, seed=1)
    assert "seed" in reseeded.reason
    assert "flexemble promote nightly 2" in str(reseeded)
    assert aliases(client, "nightly") == {"champion": 1, "challenger": 2}
    assert retrain(drifted).promoted
    assert aliases(client, "nightly")["champion"] == 3

    assert "rollback" in cli("promote", "nightly", 1).out
    assert "rolled back" in retrain(drifted).reason
    listed = json.loads(cli("models", "nightly", "--json").out)
    assert [v["aliases"] for v in listed] == [["champion"], [], [], ["challenger"]]
    assert "champion (held)" in cli("models").out

    assert "rollback" not in cli("promote", "nightly", 1, "--release").out
    assert retrain(drifted).promoted
    assert aliases(client, "nightly")["champion"] == 5


def test_any_candidate_can_be_registered_without_searching_again(client, cli, trained, houses):
    last = trained.leaderboard.iloc[-1]
    child = candidate_runs(client, client.get_run(trained.run_id))[last["candidate"]]

    first = cli("register", child.info.run_id, "--name", "picked").out
    assert "picked version 1 as champion" in first
    assert "same columns and target as 'houses'" in first
    assert flexemble.load("picked").size == last["size"]

    assert "version 2 as challenger" in cli("register", trained.run_id, "--name", "picked").out
    assert cli("promote", "picked", 2).status == 0
    assert aliases(client, "picked") == {"champion": 2}
    predictions = flexemble.load("picked").predict(houses)
    np.testing.assert_array_equal(predictions, trained.model.predict(houses))

    client.set_registered_model_alias("picked", "champion", "1")  # As in the MLflow UI.
    assert "rolled back" in cli("register", trained.run_id, "--name", "picked").out


def test_a_version_shows_its_own_numbers_and_can_be_challenged_and_refitted(
    client, cli, trained, houses
):
    last = trained.leaderboard.iloc[-1]
    child = candidate_runs(client, client.get_run(trained.run_id))[last["candidate"]]
    register_run(child.info.run_id, "own")
    register_run(trained.run_id, "own")

    for number, score in (("1", last["score"]), ("2", trained.score)):
        version = client.get_model_version("own", number)
        assert [point.value for point in client.get_metric_history(version.run_id, "score")] == [
            score
        ]
        logged = client.get_logged_model(logged_model_id(version))
        assert {point.key: point.value for point in logged.metrics}["score"] == score
        assert logged.params == {"metric": "rmse"}
        assert f"rmse {score:.5g} " in version.description
        assert version.tags["flexemble.reason"] in version.description
    assert "needs the table" in version.description  # So the champion's evidence was found.
    listed = json.loads(cli("models", "own", "--json").out)
    assert {each["run_id"] for each in listed} == {trained.run_id}
    assert find_origin("own/1").candidate == last["candidate"]


def test_no_tag_claims_an_alias_that_has_moved(client, cli, trained):
    def decisions():
        versions = (client.get_model_version("moved", number) for number in "12")
        return [version.tags["flexemble.decision"] for version in versions]

    for _ in range(2):
        register_run(trained.run_id, "moved")
    at_registration = ["promoted when registered", "not promoted when registered"]
    assert decisions() == at_registration
    for number, former in (("1", "champion"), ("2", "challenger")):  # As release 0.1 wrote them.
        client.set_model_version_tag("moved", number, "flexemble.decision", former)
    assert cli("promote", "moved", 2).status == 0
    assert decisions() == at_registration


def test_every_kind_of_reference_gives_the_same_model(client, trained, houses, tmp_path):
    trained.model.save(tmp_path / "saved")
    pyfunc = download(resolve("houses"), tmp_path / "pyfunc").parents[1]
    logged = client.get_model_version("houses", "1").source
    for reference in (
        *("houses", "houses@champion", "houses/1", "models:/houses/1", "models:/houses@champion"),
        *("models:/houses/latest", logged, f"runs:/{trained.run_id}/candidates"),
        *(tmp_path / "saved", pyfunc, pyfunc.as_uri()),
    ):
        predictions = flexemble.load(reference).predict(houses)
        np.testing.assert_array_equal(predictions, trained.model.predict(houses))
    assert resolve("houses").uri == resolve("houses/1").uri == "models:/houses/1"
    assert resolve("houses").alias_uri == "models:/houses@champion"
    assert resolve("houses/1").alias_uri is None


def test_a_folder_does_not_hide_the_registered_model_of_its_name(
    client, trained, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for folder in ("houses", "houses/1", "houses/99", "unregistered"):
        trained.model.save(folder)

    def resolved(reference):
        return resolve(reference).uri, capsys.readouterr().err

    for reference in ("houses", "houses/1"):
        uri, note = resolved(reference)
        assert uri == "models:/houses/1"
        assert f"give ./{reference}" in note
    for reference in ("./houses", "houses/", Path("houses"), "unregistered"):
        assert resolved(reference) == (str(tmp_path / reference), "")
    uri, note = resolved("houses/99")
    assert uri == str(tmp_path / "houses/99")
    assert "Using the folder" in note


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["models", "house"], "Did you mean 'houses'"),
        (["promote", "houses", "99"], "no version '99'"),
        (["promote", "houses", "one"], "no version 'one'"),
        (["register", "0123"], "no run '0123'"),
        (["register", "not an id"], "no run"),
    ],
)
def test_unknown_things_get_one_clear_message(client, cli, trained, words, cause):
    reply = cli(*words)
    assert reply.status == 2
    assert cause in reply.err


@pytest.mark.parametrize("reference", ["nothing", "houses@nope", "models:/m-0", "./a/b/c", ""])
def test_unknown_models_are_the_users_mistake(client, trained, reference):
    with pytest.raises(UserError):
        flexemble.load(reference)


def test_reading_makes_no_store(no_store):
    with pytest.raises(UserError, match="no MLflow store"):
        flexemble.load("houses")
    assert not list(no_store.iterdir())


def test_a_champion_from_elsewhere_is_not_replaced(client, cli, trained):
    client.create_registered_model("foreign")
    client.create_model_version("foreign", client.get_model_version("houses", "1").source)
    client.set_registered_model_alias("foreign", "champion", "1")
    assert "cannot be judged" in cli("register", trained.run_id, "--name", "foreign").out
    assert aliases(client, "foreign") == {"champion": 1, "challenger": 2}
    assert "foreign" in cli("models", "foreign").out


def test_a_version_waits_for_an_earlier_one_to_be_decided(client, trained):
    client.create_registered_model("queued")
    source = client.get_model_version("houses", "1").source
    client.create_model_version("queued", source, tags={"flexemble.decision": "pending"})
    with ThreadPoolExecutor() as threads:
        second = threads.submit(register_run, trained.run_id, "queued")
        while len(client.search_model_versions("name = 'queued'")) < 2 and not second.done():
            wait([second], timeout=0.05)
        wait([second], timeout=0.5)  # Time to become champion, were it not waiting.
        client.set_registered_model_alias("queued", "champion", "1")
        client.set_model_version_tag("queued", "1", "flexemble.decision", "champion")
    assert not second.result().promoted
