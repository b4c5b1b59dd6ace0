"""Save a model as an MLflow pyfunc that needs no flexemble, no training library and no pickle."""

from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import Model as MlflowModel
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from ..bundling import copy_runtime
from ..runtime.model import Model
from ..runtime.questions import OPTIONS
from .labels import Labels
from .store import quietly

_REQUIREMENTS = ("mlflow", "numpy", "onnxruntime", "pandas", "pyarrow", "tzdata")
_MLFLOW_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def save_pyfunc(
    model: Model, folder: Path, description: MlflowModel | None = None, labels: Labels | None = None
) -> None:
    """Write the pyfunc into `folder`, which must not exist."""
    with TemporaryDirectory() as scratch, quietly():
        runtime = copy_runtime(scratch, ["tracking/pyfunc_loader.py"])
        model.save(Path(scratch, "model"))
        mlflow.pyfunc.save_model(
            folder,
            loader_module=f"{runtime}.tracking.pyfunc_loader",
            data_path=str(Path(scratch, "model")),
            code_paths=[str(Path(scratch, runtime))],
            mlflow_model=description,
            signature=_signature(model, labels or {}),
            input_example=pd.DataFrame([model.schema.example]),
            pip_requirements=[f"{name}=={version(name)}" for name in _REQUIREMENTS],
            # Otherwise MLflow copies in the pyproject.toml and uv.lock of the caller's folder.
            uv_project_path=scratch,
        )


def _inputs(model: Model, labels: Labels) -> Schema:
    # MLflow's own types refuse integers with gaps, categories and all-null columns, all of which
    # the model was trained on. The encoder checks the values instead.
    specs: list[Any] = []
    for column in model.schema.columns:
        if column.name in labels:
            # Either spelling will do. The encoder refuses a table that has neither.
            spellings: list[Any] = [column.name, labels[column.name]]
            specs += [ColSpec(AnyType(), spelling, required=False) for spelling in spellings]
        else:
            specs.append(ColSpec(AnyType(), column.name))
    # MLflow takes the label 0 for no label, and uses its position instead. So it must come first.
    return Schema(sorted(specs, key=lambda spec: spec.name != 0))


def _signature(model: Model, labels: Labels) -> ModelSignature:
    inputs = _inputs(model, labels)
    classes = model.target.classes
    output = ColSpec(_MLFLOW_TYPES[type(classes[0])] if classes else "double", "prediction")
    params = [
        ParamSpec(name, _MLFLOW_TYPES[option.kind], option.kind())
        for name, option in OPTIONS.items()
    ]
    return ModelSignature(inputs, Schema([output]), ParamSchema(params))
