import sys

import pytest

from flexemble.errors import UserError
from flexemble.tracking.store import connect


def test_a_missing_database_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pg8000", None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql+pg8000://me:secret@/runs")
    with pytest.raises(UserError, match=r"needs a database driver: .*pg8000") as caught, connect():
        pass
    assert "secret" not in str(caught.value)
