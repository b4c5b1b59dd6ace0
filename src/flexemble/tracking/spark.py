"""A registered model as a Spark function that keeps all of its outputs."""

from typing import Any

from ..runtime.questions import OPTIONS, PredictOptions
from .environment import mlflow_defaults
from .references import load, resolve

_SPARK_TYPES = {"f": "double", "i": "long", "b": "boolean"}


@mlflow_defaults()
def spark_udf(spark: Any, model: str, env_manager: str = "local", **options: Any) -> Any:
    """Make a Spark function of a model, which returns a struct of all its outputs.

    Parameters
    ----------
    spark : SparkSession
    model : str
        A registered model or a pyfunc's URI, as `flexemble.load` takes them.
    env_manager : str, default "local"
        As in `mlflow.pyfunc.spark_udf`.
    **options
        Those of a prediction, such as `interval=0.9` or `explain=3`. Probabilities and quantiles
        are given unless they are declined.

    Examples
    --------
    >>> predict = flexemble.spark_udf(spark, "churn")
    >>> customers.withColumn("result", predict(struct(*customers.columns))).select("result.*")
    """
    import mlflow.pyfunc

    uri = resolve(model).uri
    params, result_type = struct_for(uri, options)
    return mlflow.pyfunc.spark_udf(spark, uri, result_type, env_manager, params)


def struct_for(uri: str, options: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The pyfunc's params, and the Spark type of what it then returns.

    Given any type but a struct, MLflow keeps only the first column, and says nothing.
    """
    model = load(uri)
    asked = model.in_full(PredictOptions.parse(options))
    example = model.schema.example
    columns = model.answer(example, asked).as_columns()
    params = {name: getattr(asked, name) for name in OPTIONS if getattr(asked, name)}
    if len(columns) == 1:
        return params, _SPARK_TYPES.get(columns["prediction"].dtype.kind, "string")
    fields = [
        f"`{name.replace('`', '``')}`: {_SPARK_TYPES.get(values.dtype.kind, 'string')}"
        for name, values in columns.items()
    ]
    return params, f"struct<{', '.join(fields)}>"
