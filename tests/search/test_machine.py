import joblib
import pytest

from flexemble.search import machine


@pytest.mark.parametrize(("limit", "workers"), [("max\n", joblib.cpu_count()), (f"{2**30}\n", 1)])
def test_a_containers_memory_limit_caps_the_workers(tmp_path, monkeypatch, limit, workers):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(machine, "MEMORY_LIMITS", [tmp_path / "absent", tmp_path / "memory.max"])
    assert machine.usable_workers() == workers
