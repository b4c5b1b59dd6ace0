"""What MLflow imports to load a model. It is copied into the model, beside the runtime."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from ..errors import UserError
from ..runtime.model import Model


class Pyfunc:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(
        self, rows: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> np.ndarray | pd.DataFrame:
        """Predictions; or, where params ask for more, a frame with `prediction` first."""
        params = params or {}
        try:
            columns = self.model.tabulate(
                self.model.encode(rows),
                probabilities=params.get("probabilities", False),
                coverage=params.get("interval") or None,
            )
        except UserError as error:
            # MLflow's server shows its client the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return pd.DataFrame(columns, rows.index) if len(columns) > 1 else columns["prediction"]

    def get_raw_model(self) -> Model:
        return self.model


def _load_pyfunc(path: str) -> Pyfunc:
    return Pyfunc(Model.load(path))
