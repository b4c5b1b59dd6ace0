"""The benchmark tables, their splits and their losses. Needs only numpy and pandas.

A data folder holds the tables and a `datasets.json` that lists each one's `name`, `file`,
`target`, `task` and columns to `drop`.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

# flexemble's defaults were chosen on the first list, and never on the second.
TUNING = ["california_housing", "car", "concrete", "housing", "satellite", "telco_churn"]
UNSEEN = ["adult", "airfoil", "bank_marketing", "energy_efficiency", "seoul_bike", "wine_red"]
IN_TIME_ORDER = ["flights"]


@dataclass(frozen=True)
class Table:
    name: str
    frame: pd.DataFrame
    target: str
    task: str

    def split(self, seed, held_out=0.25):
        """Training and test rows, with all copies of a row on one side. Or the last rows."""
        if self.name in IN_TIME_ORDER:
            cut = round(len(self.frame) * (1 - held_out))
            return self.frame[:cut], self.frame[cut:].reset_index(drop=True)
        codes = pd.factorize(pd.util.hash_pandas_object(self.frame, index=False))[0]
        test = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] < held_out * (
            codes.max() + 1
        )
        return self.frame[~test].reset_index(drop=True), self.frame[test].reset_index(drop=True)

    def loss(self, test, outputs, classes=None):
        """RMSE of values, or log loss of probabilities whose columns follow `classes`."""
        actual, outputs = test[self.target].to_numpy(), np.asarray(outputs, float)
        if self.task == "regression":
            return float(np.sqrt(np.mean((outputs.ravel() - actual) ** 2)))
        own = (outputs * (actual.astype(str)[:, None] == np.array(classes).astype(str))).sum(axis=1)
        return float(-np.log(np.maximum(own, 1e-7)).mean())


def load(folders, name):
    """From the first of the folders that lists it."""
    for folder in map(Path, [folders] if isinstance(folders, str | Path) else folders):
        for entry in json.loads((folder / "datasets.json").read_text()):
            if entry["name"] == name:
                frame = pd.read_csv(folder / entry["file"], na_values=[" "])
                return Table(
                    name, frame.drop(columns=entry["drop"]), entry["target"], entry["task"]
                )
    raise SystemExit(f"No data folder lists {name}.")


def many_rows(frame, count):
    """Each column is drawn by itself, since copies of a row would flatter a processor's guesses."""
    rng = np.random.default_rng(0)
    drawn = {
        name: column.sample(count, replace=True, random_state=rng, ignore_index=True)
        for name, column in frame.items()
    }
    return pd.DataFrame(drawn)
