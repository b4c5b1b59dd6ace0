"""A bento, served by `bentoml serve` with a token, where only its requirements can be imported."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest
import schemathesis
from hypothesis import given, settings
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

TOKEN = {"Authorization": "Bearer s3cret"}
UNWANTED = {"flexemble", "mlflow", "xgboost", "lightgbm", "catboost", "scikit-learn", "pandas"}
BLOCKER = """
import sys
sys.modules.update(dict.fromkeys({!r}))
"""


@pytest.fixture(scope="module")
def bento(saved, tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    model = shutil.copytree(saved / "Grades", project / "Grades")
    for folder in (project, model):
        for name in (".env", "mlflow.db", "customers.csv", "private.py"):
            (folder / name).write_text("not for the bento")
    home = tmp_path_factory.mktemp("bentoml")
    built = subprocess.run(
        [sys.executable, "-m", "flexemble", "build", "./Grades"],
        cwd=project,
        env={**os.environ, "BENTOML_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert built.returncode == 0, built.stderr
    shutil.rmtree(model)
    name, version = built.stdout.strip().split(":")
    assert name == "grades"
    return home / "bentos" / name / version


def requirements(bento):
    lines = (bento / "env/python/requirements.txt").read_text().splitlines()
    return {canonicalize_name(Requirement(line).name) for line in lines if line.strip()}


@pytest.fixture(scope="module")
def server(bento, start_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    wanted = requirements(bento) | {"setuptools"}
    absent = {"flexemble"} | {
        module
        for module, owners in packages_distributions().items()
        if wanted.isdisjoint(map(canonicalize_name, owners))
        and module not in sys.stdlib_module_names
    }
    (folder / "sitecustomize.py").write_text(BLOCKER.format(sorted(absent)))
    variables = {"PYTHONPATH": str(folder), "BENTOML_HOME": str(folder / "home")}
    with start_server(
        "bentoml", bento, folder=folder, FLEXEMBLE_TOKEN="s3cret\n", **variables
    ) as client:
        yield client


def test_it_holds_only_what_prediction_needs(bento):
    files = [path for path in bento.rglob("*") if path.is_file()]
    assert not [path for path in files if b"not for the bento" in path.read_bytes()]
    assert {path.suffix for path in Path(bento, "src/model").iterdir()} == {".json", ".onnx"}
    assert {"bentoml", "onnxruntime"} <= requirements(bento)
    assert not UNWANTED & requirements(bento)


def test_it_predicts_like_the_model(server, classifier, rows):
    reply = server.post("/predict", json=rows, headers=TOKEN).json()
    assert reply["predictions"] == classifier.predict(rows).tolist()
    assert (reply["model"], reply["classes"]) == ("Grades", ["fair", "good", "très bon"])
    np.testing.assert_allclose(reply["probabilities"], classifier.predict_proba(rows), atol=1e-6)
    bare = server.post("/predict?probabilities=false", json=rows, headers=TOKEN).json()
    assert set(bare) == {"predictions", "model", "version"}
    assert server.post("/predict?interval=0.9", json=rows, headers=TOKEN).status_code == 400

    body = {"dataframe_records": rows, "params": {"probabilities": True}}
    first = server.post("/invocations", json=body, headers=TOKEN).json()["predictions"][0]
    assert first["probability_très bon"] == pytest.approx(reply["probabilities"][0][2])


@pytest.mark.parametrize("offered", [None, "Bearer", "Bearer s3cre", "Basic s3cret", "s3cret"])
def test_everything_about_the_model_needs_the_token(server, rows, offered):
    headers = {"authorization": offered} if offered else {}
    replies = [server.post(r, json=rows, headers=headers) for r in ("/predict", "/invocations")]
    for route in ("/model", "/metrics", "/docs.json", "/schema.json"):
        replies.append(server.get(route, headers=headers))
        assert server.get(route, headers=TOKEN).status_code == 200
    assert {(r.status_code, r.headers["www-authenticate"]) for r in replies} == {(401, "Bearer")}
    assert server.get("/readyz", headers=headers).status_code == 200


def test_bentoml_serve_refuses_other_addresses_too(bento, tmp_path):
    # No socket can be bound to this name, so even without the guard nothing would listen.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FLEXEMBLE_")}
    refused = subprocess.run(
        [sys.executable, "-m", "bentoml", "serve", bento, "--host", "not loopback"],
        env=inherited | {"BENTOML_HOME": str(tmp_path), "BENTOML_DO_NOT_TRACK": "true"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert refused.returncode == 2
    assert "FLEXEMBLE_TOKEN" in refused.stderr


def test_the_page_runs_its_example_and_calls_no_other_host(server):
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        program = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("Chromium is not installed")
        page = playwright.chromium.launch(executable_path=program).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept("s3cret"))
        page.goto(str(server.base_url))
        page.get_by_text("for each record").click()
        with page.expect_response("**/predict") as response:
            page.get_by_role("button", name="Execute").click()
        assert len(response.value.json()["predictions"]) == 1
    assert all(url.startswith((str(server.base_url), "data:")) for url in requested)


def test_a_classifiers_replies_follow_its_specification(server):
    specification = schemathesis.openapi.from_dict(server.get("/docs.json", headers=TOKEN).json())
    specification.validate()

    @settings(max_examples=20, derandomize=True, database=None, deadline=None)
    @given(specification["/predict"]["POST"].as_strategy())
    def check(case):
        case.call_and_validate(base_url=str(server.base_url), headers=TOKEN)

    check()
