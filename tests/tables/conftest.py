import numpy as np
import pandas as pd
import pytest

from flexemble.options import TableOptions
from flexemble.tables import load_training_table


@pytest.fixture
def homes():
    rng, rows = np.random.default_rng(0), 80
    return pd.DataFrame(
        {
            "city": rng.choice(["Zürich", "Oslo", "São Paulo"], rows),
            "zip": rng.choice(["01234", "00501", "90210"], rows),
            "rooms": rng.integers(1, 6, rows),
            "area": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(60, 20, rows).round(2)),
            "lift": rng.random(rows) < 0.5,
            "sold": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.permutation(rows) * 9, "D"),
            "price": rng.uniform(800, 9000, rows).round(2),
        }
    )


@pytest.fixture
def load():
    def load(source, target="price", **options):
        return load_training_table(source, TableOptions.parse(target=target, **options))

    return load


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved
