"""The peers of flexemble's booster search, and the scoring that both sides are judged by."""

from time import monotonic

import numpy as np
import optuna
import pandas as pd
import xgboost
from sklearn.model_selection import GroupKFold

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Matrices:
    """A table's rows as XGBoost takes them, with native categories."""

    def __init__(self, table):
        self.table, frame = table, table.frame
        self.kinds = {
            c: frame[c].astype("category").dtype for c in frame.select_dtypes(exclude="number")
        }
        self.classes = None if table.task == "regression" else np.unique(frame[table.target])
        self.settings = {"nthread": 1}
        if self.classes is not None and len(self.classes) == 2:
            self.settings["objective"] = "binary:logistic"
        elif self.classes is not None:
            self.settings.update(objective="multi:softprob", num_class=len(self.classes))

    def of(self, rows):
        y = rows[self.table.target].to_numpy()
        labels = y if self.classes is None else np.searchsorted(self.classes, y)
        features = rows.astype(self.kinds).drop(columns=self.table.target)
        return xgboost.DMatrix(features, labels, enable_categorical=True, nthread=1)

    def folds(self, rows, seed):
        """Copies of a row share a fold, as they do in flexemble's."""
        copies = pd.util.hash_pandas_object(rows, index=False)
        parts = GroupKFold(5, shuffle=True, random_state=seed).split(rows, groups=copies)
        return [(self.of(rows.iloc[train]), self.of(rows.iloc[valid])) for train, valid in parts]

    def loss(self, booster, matrix):
        outputs, y = booster.predict(matrix), matrix.get_label()
        if self.classes is None:
            return float(np.sqrt(np.mean((outputs - y) ** 2)))
        outputs = outputs if outputs.ndim == 2 else np.column_stack([1 - outputs, outputs])
        return float(-np.log(np.maximum(outputs[np.arange(len(y)), y.astype(int)], 1e-7)).mean())

    def grow(self, schedule, matrix):
        """A schedule is a list of each tree's values, or a dict of all trees' with `splits`."""
        booster = xgboost.Booster(self.settings, [matrix])
        if isinstance(schedule, dict):
            return self._grow_to_splits(booster, matrix, **schedule)
        for tree, values in enumerate(schedule):
            if not tree or values != schedule[tree - 1]:
                booster.set_param(values)
            booster.update(matrix, tree)
        return booster

    def _grow_to_splits(self, booster, matrix, splits, **values):
        """As many whole rounds as fit, by the splits that the trees really have."""
        booster.set_param(values)
        full_round = self.settings.get("num_class", 1) * (values["max_leaves"] - 1)
        grown = used = 0
        while rounds := (splits - used) // full_round:
            for tree in range(grown, grown + rounds):
                booster.update(matrix, tree)
            grown += rounds
            used, before = count_splits(booster), used
            if used == before:
                break
        return booster


def tune_with_optuna(matrices, rows, suggest, seconds, seed):
    """The best schedule by five-fold cross-validation, with a trial on each of two cores.

    Also the number of trials, and the second at which the best one ended.
    """
    started, idle = monotonic(), [matrices.folds(rows, seed) for _ in range(2)]

    def objective(trial):
        schedule, folds = suggest(trial), idle.pop()
        losses = [matrices.loss(matrices.grow(schedule, train), valid) for train, valid in folds]
        idle.append(folds)
        return np.mean(losses)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, None, max(seconds - (monotonic() - started), 0.1), n_jobs=2)
    best = study.best_trial
    found_at = (best.datetime_complete - study.trials[0].datetime_start).total_seconds()
    return suggest(optuna.trial.FixedTrial(best.params)), len(study.trials), found_at


def shared_values(trees, depth):
    return lambda trial: (
        trees
        * [
            {
                "learning_rate": trial.suggest_float("learning_rate", 0.03, 1, log=True),
                "max_depth": trial.suggest_int("max_depth", 2, depth),
                "subsample": trial.suggest_float("subsample", 0.6, 1),
                "colsample_bytree": trial.suggest_float("colsample_bytree", 0.5, 1),
                "min_child_weight": trial.suggest_float("min_child_weight", 0.05, 20, log=True),
                "reg_lambda": trial.suggest_float("reg_lambda", 0.01, 30, log=True),
            }
        ]
    )


def shared_values_within(splits, margins):
    """Best-first trees of any one size, which is XGBoost's best use of a number of splits."""
    return lambda trial: {
        "splits": splits,
        "grow_policy": "lossguide",
        "max_depth": 0,
        "max_leaves": trial.suggest_int("max_leaves", 2, min(64, splits // margins + 1), log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.03, 1, log=True),
        "subsample": trial.suggest_float("subsample", 0.6, 1),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.5, 1),
        "min_child_weight": trial.suggest_float("min_child_weight", 0.05, 20, log=True),
        "reg_lambda": trial.suggest_float("reg_lambda", 0.01, 30, log=True),
    }


def count_splits(booster):
    return sum(tree.count("yes=") for tree in booster.get_dump())
