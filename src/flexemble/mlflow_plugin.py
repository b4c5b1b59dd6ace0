"""What MLflow finds by an entry point. Every process that evaluates imports it, so it is light."""

from typing import Any


class ProbabilityEvaluator:
    """Adds AUC and log loss to `mlflow.models.evaluate` for our pyfuncs, and ignores all others.

    MLflow's own evaluator asks only scikit-learn, XGBoost and CatBoost models for probabilities.
    """

    @classmethod
    def can_evaluate(cls, *, model_type: str | None, **_: Any) -> bool:
        return model_type == "classifier"

    def evaluate(self, *, model: Any, dataset: Any, run_id: str, **_: Any) -> Any:
        flavors = getattr(getattr(model, "metadata", None), "flavors", {})
        loader = flavors.get("python_function", {}).get("loader_module", "")
        if not loader.startswith("flexemble_runtime_"):
            return None
        from .tracking.probability_metrics import log_probability_metrics

        return log_probability_metrics(model, dataset, run_id)
