import json

import pytest

from flexemble import Model, UserError


@pytest.fixture
def folder(fit_table, make_frame, tmp_path):
    fit_table(make_frame(), trials=2, max_trees=3).best.model.save(tmp_path)
    return tmp_path


def test_a_saved_model_is_json_onnx_and_xgboost_only(folder, make_frame):
    assert {path.suffix for path in folder.iterdir()} == {".json", ".onnx", ".ubj"}
    assert Model.load(folder).predict_interval(make_frame()).shape == (300, 2)


def test_a_newer_format_is_refused(folder):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format": 99}))
    with pytest.raises(UserError, match="needs a newer flexemble"):
        Model.load(folder)


def test_a_damaged_member_is_refused(folder):
    graph = next(folder.glob("*.onnx"))
    graph.write_bytes(graph.read_bytes()[:-9])
    with pytest.raises(UserError, match="checksum"):
        Model.load(folder)
