"""flexemble in a real Jupyter kernel, and its help."""

import inspect
import pydoc

import pytest
from jupyter_client.manager import start_new_kernel

import flexemble
from flexemble import cli
from flexemble.options.sections import SECTIONS


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    manager, client = start_new_kernel(cwd=str(tmp_path))
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_notebook_completes_options_and_shows_progress_and_the_result(
    kernel, tmp_path, make_frame
):
    frame = make_frame(count=80).rename(columns={"y": "<b>y"})
    frame.to_csv(tmp_path / "table.csv", index=False)
    messages = []
    cell = "import flexemble\nflexemble.train('table.csv', '<b>y', trials=2, folds=2, jobs=1)"
    reply = kernel.execute_interactive(cell, output_hook=messages.append, timeout=180)
    assert reply["content"]["status"] == "ok"

    def shown(kind):
        return [m["content"]["data"]["text/html"] for m in messages if m["msg_type"] == kind]

    assert any("<progress" in page and "2 trials" in page for page in shown("update_display_data"))
    assert "Warning" not in "".join(m["content"].get("text", "") for m in messages)
    (page,) = shown("execute_result")
    assert "<table" in page and "<iframe" in page and "Registered table version 1" in page
    assert "<b>y" not in page

    for typed, expected in [
        ("flexemble.ev", "evaluate"),
        ("flexemble.train(x, time_b", "time_budget"),
    ]:
        matches = kernel.complete(typed, reply=True, timeout=60)["content"]["matches"]
        assert any(expected in match for match in matches)


def test_the_models_methods_have_signatures_that_tools_can_read():
    assert list(inspect.signature(flexemble.Model.explain).parameters) == ["self", "rows"]
    for name, method in inspect.getmembers(flexemble.Model, inspect.isfunction):
        if not name.startswith("_"):
            assert "self" in inspect.signature(method).parameters


def test_help_lists_every_option_once_under_a_heading(capsys):
    listed = [name for names in SECTIONS.values() for name in names]
    assert sorted(listed) == sorted(flexemble.Options.model_fields)
    assert inspect.signature(flexemble.train).parameters["register"].default is True
    assert "time_budget: Seconds for the whole run" in pydoc.render_doc(flexemble.train)
    with pytest.raises(SystemExit):
        cli.parse(["train", "--help"])
    text = capsys.readouterr().out
    assert text.index("Limits on the model:") < text.rindex("--max-splits") and "tweedie" in text


def test_features_and_labels_given_apart_are_explained(make_frame):
    frame = make_frame()
    for labels in (frame.y, frame.y.to_numpy(), list(frame.y)):
        with pytest.raises(flexemble.UserError, match=r"X\.assign\(y=y\)"):
            flexemble.train(frame.drop(columns="y"), labels)
