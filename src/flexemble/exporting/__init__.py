"""A model as one file that other programs run, with no flexemble and no Python."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from ..errors import UserError
from ..runtime.model import Model
from ..tracking import load


def export(
    model: str | Path | Model, output: str | Path, format: Literal["onnx", "xgboost"] = "onnx"
) -> list[str]:
    """Write a model as one file, once that is seen to predict what the model does.

    Parameters
    ----------
    model : str, Path or Model
        Anything that `flexemble.load` takes, or a loaded model.
    output : str or Path
        For `xgboost`, a name that ends in `.json` or `.ubj`.
    format : {"onnx", "xgboost"}, default "onnx"

    Returns
    -------
    list of str
        Notes on how to use the file.
    """
    path = Path(output).expanduser()
    loaded = model if isinstance(model, Model) else load(model)
    if format == "onnx":
        from .whole_graph import export_onnx

        content, notes = export_onnx(loaded)
    elif format == "xgboost":
        from .stock_booster import export_xgboost

        content, notes = export_xgboost(loaded, path.suffix.lower())
    else:
        raise UserError(f"There is no format {format!r}. Choose onnx or xgboost.")
    try:
        with TemporaryDirectory(prefix=".flexemble-", dir=path.parent) as folder:
            Path(folder, "draft").write_bytes(content)
            Path(folder, "draft").replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
    return notes
