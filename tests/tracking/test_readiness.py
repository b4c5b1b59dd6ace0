"""Stores that cannot take a model, or that take it with fewer features."""

import json
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from mlflow.entities.model_registry.model_version_search import ModelVersionSearch
from mlflow.entities.model_registry.registered_model_search import RegisteredModelSearch
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList
from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore as Registry

import flexemble
from flexemble.errors import UserError
from flexemble.tuner import Tuner

pytestmark = pytest.mark.usefixtures("single_jobs_inline")


@pytest.fixture
def refusal(houses, quick, monkeypatch):
    """The message with which a training stops. It must not have begun to search."""

    def refusal(**options):
        monkeypatch.setattr(Tuner, "fit", lambda *_, **__: pytest.fail("The search began."))
        with pytest.raises(UserError) as caught:
            flexemble.train(houses, "price", **quick, **options)
        return str(caught.value)

    return refusal


@contextmanager
def answering(reply):
    """A server on loopback. `reply(method)` gives the status and the body."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = reply(self.command)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        do_GET = do_POST = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_bucket_without_its_library(client, shared_folder, refusal, monkeypatch):
    for library in ("boto3", "botocore"):
        monkeypatch.setitem(sys.modules, library, None)  # So no request can be made, either.
    experiment = client.create_experiment("in a bucket", "s3://bucket/models")
    message = refusal(experiment="in a bucket")
    assert "s3://bucket/models" in message
    assert "boto" in message
    [run] = client.search_runs([experiment])
    assert run.info.status == "FAILED"
    assert not (shared_folder / "home/runs" / run.info.run_id).exists()


def test_a_server_of_mlflow_2(no_store, refusal, monkeypatch):
    with answering(lambda method: (404, "<title>404 Not Found</title>")) as site:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", site)
        assert "came with MLflow 3" in refusal()


def test_a_registry_that_may_only_be_read(client, refusal, monkeypatch):
    def reply(method):
        if method == "GET":
            return 404, json.dumps({"error_code": "RESOURCE_DOES_NOT_EXIST"})
        return 403, json.dumps({"error_code": "PERMISSION_DENIED", "message": "No CREATE MODEL"})

    with answering(reply) as site:
        monkeypatch.setenv("MLFLOW_REGISTRY_URI", site)
        assert "No CREATE MODEL" in refusal()


def test_the_open_source_unity_catalog(client, refusal, monkeypatch):
    with answering(lambda method: (404, "")) as site:
        monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"uc:{site}")
        assert "no aliases" in refusal(name="main.models.houses")


@pytest.fixture
def unity_catalog_searches(monkeypatch):
    """Limits a real registry as MLflow's client for Databricks' Unity Catalog does."""
    models, versions = Registry.search_registered_models, Registry.search_model_versions
    get_model = Registry.get_registered_model

    def search_models(store, filter_string=None, *arguments, **paging):
        if filter_string and "flexemble" in filter_string:  # Others are MLflow's, about prompts.
            raise MlflowException("Argument 'filter_string' is unsupported.")
        return PagedList([RegisteredModelSearch(model.name) for model in models(store)], None)

    def search_versions(store, filter_string=None, *arguments, **paging):
        if "flexemble" in filter_string:
            raise MlflowException("Only a filter on the name is supported.")
        found = versions(store, filter_string)
        bare = [ModelVersionSearch(v.name, v.version, v.creation_timestamp) for v in found]
        return PagedList(bare, None)

    def get_model_without_stages(store, name):
        model = get_model(store, name)
        model.latest_versions = None
        return model

    monkeypatch.setattr(Registry, "search_registered_models", search_models)
    monkeypatch.setattr(Registry, "search_model_versions", search_versions)
    monkeypatch.setattr(Registry, "get_registered_model", get_model_without_stages)


def test_unity_catalogs_searches_are_enough(client, cli, houses, quick, unity_catalog_searches):
    name = "main.models.houses"
    for frame in (houses, houses.assign(price=houses["price"] + 500)):
        assert flexemble.train(frame, "price", name=name, **quick).promoted
    assert flexemble.load(f"{name}/latest").target.offset > 900
    listed = {model["name"]: model for model in json.loads(cli("models", "--json").out)}
    assert listed[name]["aliases"] == ["champion"]
    assert [v["metric"] for v in json.loads(cli("models", name, "--json").out)] == ["rmse"] * 2
    assert not [model for model in client.search_registered_models() if "check" in model.name]
