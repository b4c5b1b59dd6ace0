"""The servers that benchmarks/serving.py measures ours against."""

import os
from typing import Any

import bentoml
import numpy as np
import orjson
import xgboost
from fastapi import FastAPI, Request, Response


@bentoml.service(workers=1)
class Textbook:
    """The usual way to serve an MLflow model: default settings, a frame, and the pyfunc."""

    def __init__(self) -> None:
        import mlflow.pyfunc

        self.model = mlflow.pyfunc.load_model(os.environ["PYFUNC"])

    @bentoml.api
    def predict(self, records: list[dict[str, Any]], /) -> list[float]:
        import pandas as pd

        return self.model.predict(pd.DataFrame(records)).tolist()


def fastapi_app() -> FastAPI:
    """What a careful engineer would write for one booster: no frame, and no validation."""
    booster = xgboost.Booster({"nthread": 1}, model_file=os.environ["BOOSTER"])
    names = booster.feature_names
    app = FastAPI()

    @app.post("/predict")
    async def predict(request: Request) -> Response:
        records = orjson.loads(await request.body())
        matrix = np.array([[record[name] for name in names] for record in records], np.float32)
        predictions = booster.inplace_predict(matrix, validate_features=False)
        return Response(orjson.dumps(predictions.tolist()), media_type="application/json")

    return app
