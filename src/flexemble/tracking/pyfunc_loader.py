"""What MLflow imports to load a model. It is copied into the model, beside the runtime."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from ..errors import UserError
from ..runtime.answers import as_sentences
from ..runtime.model import Model
from ..runtime.questions import PredictOptions


class Pyfunc:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(
        self, rows: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> np.ndarray | pd.DataFrame:
        """Predictions; or, where params ask for more, a frame with `prediction` first."""
        try:
            answer = self.model.answer(rows, PredictOptions.parse(params or {}))
        except UserError as error:
            # MLflow's server shows its client the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error
        if answer.unfamiliar:
            # Not our own class: only this process could import it from this copy of the code.
            warnings.warn(as_sentences(answer.warnings()), UserWarning, stacklevel=2)
        columns = answer.as_columns()
        return pd.DataFrame(columns, rows.index) if len(columns) > 1 else columns["prediction"]

    def get_raw_model(self) -> Model:
        return self.model


def _load_pyfunc(path: str) -> Pyfunc:
    return Pyfunc(Model.load(path))
