import subprocess
import sys

from flexemble.bundling import copy_runtime


def test_the_copy_imports_without_flexemble_or_pandas(tmp_path):
    name = copy_runtime(tmp_path)
    blocked = "import sys; sys.modules.update(flexemble=None, pandas=None)"
    script = f"{blocked}; from {name}.runtime.model import Model; print(Model.__module__)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.strip() == f"{name}.runtime.model"


def test_the_name_follows_the_contents_alone(tmp_path):
    assert copy_runtime(tmp_path / "a") == copy_runtime(tmp_path / "b")
    assert copy_runtime(tmp_path / "a") != copy_runtime(tmp_path / "c", ["bundling.py"])
