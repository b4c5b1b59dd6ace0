import numpy as np
import pandas as pd
import pytest


def _flats(count=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(20, 200, count),
            "age": np.where(rng.random(count) < 0.2, np.nan, rng.integers(80, size=count)),
            "city": rng.choice(["Oslo", "Bern", "Rome", "Lima"], count, p=[0.4, 0.3, 0.2, 0.1]),
            "lift": rng.random(count) < 0.4,
            "noise": rng.normal(size=count),
        }
    )
    value = 3 * frame.area * np.where(frame.city == "Oslo", 1.5, 1) - frame.age.fillna(40)
    return frame.assign(y=value + 30 * frame.lift + rng.normal(0, 10, count))


@pytest.fixture(scope="session")
def flats():
    return _flats


@pytest.fixture(scope="session")
def regressor(fit_table):
    return fit_table(_flats(), method="ensemble", trials=5).best.model


@pytest.fixture(scope="session")
def classifier(fit_table):
    frame = _flats()
    frame["y"] = np.where(frame.y > 500, "dear", "fair")
    return fit_table(frame, method="ensemble", trials=3, min_recall=0.95).best.model
