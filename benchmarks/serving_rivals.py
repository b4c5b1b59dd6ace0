"""The servers that benchmarks/serving.py measures ours against."""

import os
from typing import Any

import bentoml


@bentoml.service(workers=int(os.environ["WORKERS"]))
class Textbook:
    """The usual way to serve an MLflow model: default settings, a frame, and the pyfunc."""

    def __init__(self) -> None:
        import mlflow.pyfunc

        self.model = mlflow.pyfunc.load_model(os.environ["PYFUNC"])

    @bentoml.api
    def predict(self, records: list[dict[str, Any]], /) -> list[float]:
        import pandas as pd

        return self.model.predict(pd.DataFrame(records)).tolist()

    @bentoml.api
    async def empty(self) -> int:
        return 0


async def empty(scope, receive, send):
    """The ceiling: the least that an application can do under uvicorn, which BentoML runs on."""
    await receive()
    headers = [(b"content-length", b"2")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"{}"})
