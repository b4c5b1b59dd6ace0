import json
import os
import resource
import subprocess
import sys

import onnxruntime
import pytest

from flexemble import Model, UserError


@pytest.fixture
def folder(fit_table, make_frame, tmp_path):
    fit_table(make_frame(), trials=2, max_trees=3).best.model.save(tmp_path)
    return tmp_path


def test_a_saved_model_is_json_onnx_and_xgboost_only(folder, make_frame):
    assert {path.suffix for path in folder.iterdir()} == {".json", ".onnx", ".ubj", ".profile"}
    assert json.loads(next(folder.glob("*.profile")).read_bytes())["rows"] == 300
    assert Model.load(folder).predict_interval(make_frame()).shape == (300, 2)


def test_a_newer_format_is_refused(folder):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format": 99}))
    with pytest.raises(UserError, match="needs a newer flexemble"):
        Model.load(folder)


@pytest.mark.parametrize("pattern", ["*.onnx", "*.ubj", "*.profile"])
def test_a_damaged_member_is_refused(folder, pattern):
    file = next(folder.glob(pattern))
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(UserError, match="checksum"):
        Model.load(folder)


def test_a_release_of_onnx_runtime_that_mispredicts_is_refused(folder, monkeypatch):
    monkeypatch.setattr(onnxruntime, "__version__", "1.23.2")
    with pytest.raises(UserError, match=r"onnxruntime 1\.24 or later"):
        Model.load(folder)


def test_a_failed_save_changes_nothing_and_a_good_one_leaves_no_old_member(
    folder, fit_table, make_frame
):
    (folder / "mine.onnx").write_text("The user's own file.")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    larger = fit_table(make_frame(seed=1), trials=2, max_trees=30).best.model
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, usual[1]))  # As on a full disk.
    try:
        with pytest.raises(OSError):
            larger.save(folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before

    larger.save(folder)
    assert {path.name for path in folder.iterdir()} & set(before) == {"manifest.json", "mine.onnx"}
    assert Model.load(folder).booster == larger.booster


def test_many_rows_are_predicted_without_xgboost_and_leave_the_environment_alone(folder):
    script = (
        "import os, sys, flexemble; before = dict(os.environ)\n"
        f"model = flexemble.Model.load({str(folder)!r})\n"
        "model.predict([{c.name: c.example for c in model.schema.columns}] * 25_000)\n"
        "print('xgboost' in sys.modules, dict(os.environ) == before)"
    )
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.split() == ["False", "True"]
