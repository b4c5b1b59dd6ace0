"""The AutoML systems, each as its documentation sets it up.

A contender imports its library, so before any clock starts, and returns a function. That fits a
table, and returns a predicting function, its classes in order, and flexemble's result or None.
"""

import runpy
from functools import partial


def flexemble_contender():
    import mlflow  # noqa: F401

    from flexemble import train

    def fit(table, rows, budget, seed):
        result = train(rows, table.target, task=table.task, time_budget=budget, seed=seed)
        model = result.model
        predict = model.predict if table.task == "regression" else model.predict_proba
        return predict, model.classes_, result

    return fit


def autogluon_contender(preset):
    from autogluon.tabular import TabularPredictor

    def fit(table, rows, budget, seed):
        regression = table.task == "regression"
        kind = "binary" if rows[table.target].nunique() == 2 else "multiclass"
        predictor = TabularPredictor(
            table.target,
            problem_type="regression" if regression else kind,
            eval_metric="root_mean_squared_error" if regression else "log_loss",
            verbosity=0,
        ).fit(rows, time_limit=budget, presets=preset)
        predictor.persist()
        return _autogluon_methods(predictor), None if regression else predictor.class_labels, None

    return fit


def _autogluon_methods(predictor):
    """Its prediction, with `faster`, which makes the changes that its docs advise for latency."""
    regression = predictor.problem_type == "regression"
    predict = partial(predictor.predict if regression else predictor.predict_proba)

    def faster():
        predictor.refit_full(model="best", set_best_to_refit_full=True)
        predictor.persist()

    predict.faster = faster
    return predict


def flaml_contender():
    from flaml import AutoML

    def fit(table, rows, budget, seed):
        regression, automl = table.task == "regression", AutoML()
        automl.fit(
            dataframe=rows,
            label=table.target,
            task=table.task,
            metric="rmse" if regression else "log_loss",
            time_budget=budget,
            seed=seed,
            verbose=0,
        )
        predict = automl.predict if regression else automl.predict_proba
        return predict, None if regression else automl.classes_, None

    return fit


def catboost_contender():
    from catboost import CatBoostClassifier, CatBoostRegressor

    def fit(table, rows, budget, seed):
        regression, features = table.task == "regression", rows.drop(columns=table.target)
        model = (CatBoostRegressor if regression else CatBoostClassifier)(
            random_seed=seed, verbose=0, cat_features=list(features.select_dtypes(exclude="number"))
        ).fit(features, rows[table.target])
        return (model.predict if regression else model.predict_proba), model.classes_, None

    return fit


def recipe_contender(path):
    """`path` defines `practitioner(frame, target, task)`, which returns a predicting function."""
    practitioner = runpy.run_path(path)["practitioner"]

    def fit(table, rows, budget, seed):
        classes = sorted(rows[table.target].unique())
        return practitioner(rows, table.target, table.task), classes, None

    return fit


CONTENDERS = {
    "flexemble": flexemble_contender,
    "autogluon": partial(autogluon_contender, None),
    "autogluon-v150": partial(autogluon_contender, "best_v150"),
    "flaml": flaml_contender,
    "catboost": catboost_contender,
}
