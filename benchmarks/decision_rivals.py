"""The peers of benchmarks/decisions.py. Each fits a table and returns a predicting function."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

POWERS = {"poisson": 1, "tweedie": 1.5}


def exposure_of(rows, options):
    return rows[options["exposure"]].to_numpy() if "exposure" in options else np.ones(len(rows))


def rarer_label(labels):
    return labels.value_counts().idxmin()


def features_for(table, options):
    """A function from rows to a frame with the same categories every time."""
    frame = table.frame.drop(columns=[table.target, options.get("exposure")], errors="ignore")
    others = frame.select_dtypes(exclude="number")
    kinds = {name: frame[name].astype("category").dtype for name in others}
    return lambda rows: rows[frame.columns].astype(kinds)


def glm(table, train, options):
    """On splines and one-hot levels, with its penalty chosen by cross-validation."""
    features, exposure = features_for(table, options), exposure_of(train, options)
    splines = make_pipeline(SimpleImputer(add_indicator=True), SplineTransformer(n_knots=4))
    encoder = make_column_transformer(
        (splines, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    regressor = TweedieRegressor(power=POWERS[options["metric"]], solver="newton-cholesky")
    search = GridSearchCV(
        regressor, {"alpha": np.logspace(-6, 0, 7)}, cv=KFold(3, shuffle=True, random_state=0)
    )
    matrix = encoder.fit_transform(features(train))
    search.fit(matrix, train[table.target] / exposure, sample_weight=exposure)
    return lambda rows: (
        search.predict(encoder.transform(features(rows))) * exposure_of(rows, options)
    )


def tuned_lightgbm(table, train, options, seconds):
    """Optuna over five folds with early stopping, and then one fit on all rows."""
    import lightgbm
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    features, exposure = features_for(table, options), exposure_of(train, options)
    frame = features(train)
    signs = {"increasing": 1, "decreasing": -1, None: 0}
    fixed = {
        "objective": options.get("metric", "l2"),
        "monotone_constraints": [signs[options.get("monotone", {}).get(name)] for name in frame],
        "bagging_freq": 1,
        "feature_pre_filter": False,
        "verbose": -1,
    }
    rows = lightgbm.Dataset(frame, train[table.target] / exposure, weight=exposure, params=fixed)

    def objective(trial):
        trial.suggest_float("learning_rate", 0.02, 0.2, log=True)
        trial.suggest_int("num_leaves", 4, 128, log=True)
        trial.suggest_int("min_data_in_leaf", 3, 300, log=True)
        trial.suggest_float("feature_fraction", 0.4, 1)
        trial.suggest_float("bagging_fraction", 0.6, 1)
        trial.suggest_float("lambda_l2", 1e-3, 30, log=True)
        stopping = [lightgbm.early_stopping(30, verbose=False)]
        history = lightgbm.cv(
            fixed | trial.params, rows, 2000, stratified=False, callbacks=stopping
        )
        losses = next(values for name, values in history.items() if name.endswith("mean"))
        trial.set_user_attr("rounds", len(losses))
        return losses[-1]

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, timeout=seconds)
    booster = lightgbm.train(fixed | study.best_params, rows, study.best_trial.user_attrs["rounds"])
    return lambda rows: booster.predict(features(rows)) * exposure_of(rows, options)


def lightgbm_with_tuned_threshold(table, train, options):
    from lightgbm import LGBMClassifier

    features, labels = features_for(table, options), train[table.target]
    names = np.array([labels.mode()[0], rarer_label(labels)])

    def cost(y, flagged):
        costs = options["costs"]
        return np.mean(costs["fn"] * (y > flagged) + costs["fp"] * (y < flagged))

    scoring = make_scorer(cost, greater_is_better=False)
    folds = StratifiedKFold(shuffle=True, random_state=0)  # Some tables are sorted.
    model = TunedThresholdClassifierCV(LGBMClassifier(verbose=-1), scoring=scoring, cv=folds)
    model.fit(features(train), pd.Series(labels == names[1], dtype=int))
    return lambda rows: names[model.predict(features(rows))]


def autogluon_quantiles(table, train, options, seconds):
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor(
        table.target, problem_type="quantile", quantile_levels=options["quantiles"], verbosity=0
    )
    return predictor.fit(train, time_limit=seconds).predict
