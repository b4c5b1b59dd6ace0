import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.sparse import csc_array
from sklearn.datasets import load_diabetes
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import GammaRegressor
from sklearn.neighbors import KNeighborsRegressor

import flexemble
from flexemble import CustomMember, UserError, WeightedEnsembleRegressor
from flexemble.estimators import sparse
from flexemble.learners.custom import custom_families


def test_a_schedule_given_by_hand_is_fitted_as_it_stands():
    X, y = load_diabetes(return_X_y=True)
    schedule = pd.DataFrame({"learning_rate": [0.5] * 3, "max_depth": [2] * 3, "gamma": [2e4] * 3})
    fitted = flexemble.FlexibleBoosterRegressor(schedule=schedule, n_jobs=1).fit(X, y)
    plain = xgboost.XGBRegressor(n_estimators=3, learning_rate=0.5, max_depth=2, gamma=2e4)
    np.testing.assert_allclose(fitted.predict(X), plain.fit(X, y).predict(X), rtol=1e-4)
    np.testing.assert_allclose(fitted.booster_.inplace_predict(X), fitted.predict(X), rtol=1e-5)
    assert fitted.schedule_.to_dict("list") == schedule.assign(splits=3).to_dict("list")
    again = flexemble.FlexibleBoosterRegressor(schedule=fitted.schedule_, n_jobs=1).fit(X, y)
    np.testing.assert_array_equal(again.predict(X), fitted.predict(X))


def test_a_frame_with_text_and_gaps_keeps_its_labels(make_frame):
    frame, unseen = make_frame(3), make_frame(3, seed=1)
    fitted = flexemble.WeightedEnsembleClassifier(trials=4, folds=3, n_jobs=1)
    fitted.fit(frame.drop(columns="y"), frame.y)
    assert fitted.score(unseen.drop(columns="y"), unseen.y) > 0.75
    assert fitted.members_.weight.sum() == pytest.approx(1)


def test_any_estimator_can_be_a_member_and_is_tuned():
    X = np.random.default_rng(0).uniform(size=(300, 2))
    y = np.sin(9 * X[:, 0]) * np.sin(9 * X[:, 1])
    member = CustomMember("near", KNeighborsRegressor(), {"n_neighbors": (1, 6)})
    fitted = flexemble.WeightedEnsembleRegressor(members=[member], trials=1, n_jobs=1).fit(X, y)
    assert fitted.members_.family.tolist() == ["custom-near"] and fitted.score(X, y) > 0.8
    with pytest.raises(UserError, match="without pickle"):
        fitted.model_.save("unused")


def test_a_member_that_needs_a_positive_target_gets_one():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.exp(3 + X[:, 0] / 2)
    member = CustomMember("gamma", GammaRegressor(alpha=0))
    fitted = flexemble.WeightedEnsembleRegressor(members=[member], trials=1, n_jobs=1).fit(X, y)
    assert fitted.members_.family.tolist() == ["custom-gamma"]
    assert fitted.members_.score[0] < 0.01 * y.std()
    np.testing.assert_allclose(fitted.predict(X), y, rtol=0.01)


def test_train_takes_only_members_that_it_can_save():
    savable = CustomMember("trees", ExtraTreesRegressor(), {"max_depth": [2, 4]})
    assert [family.name for family in custom_families([savable], "regression", True)] == [
        "custom-trees"
    ]
    refused = {
        "cannot be saved": CustomMember("near", KNeighborsRegressor()),
        "no parameter 'depth'": CustomMember("trees", ExtraTreesRegressor(), {"depth": [2]}),
        "must be a list": CustomMember("trees", ExtraTreesRegressor(), {"max_depth": (4, 2)}),
        "scikit-learn regressor": CustomMember("text", "forest"),
    }
    for message, member in refused.items():
        with pytest.raises(UserError, match=message):
            custom_families([member], "regression", True)


def test_a_sparse_matrix_too_large_to_be_dense_keeps_its_fullest_columns(monkeypatch):
    monkeypatch.setattr(sparse, "MOST_CELLS", 4000)
    monkeypatch.setattr(sparse, "LEAST_COLUMNS", 1)
    rng = np.random.default_rng(0)
    X = (rng.random((400, 200)) < np.where(np.arange(200) < 195, 0.01, 0.5)).astype(float)
    y = 3 * X[:, 197] + rng.normal(0, 0.1, 400)
    regressor = WeightedEnsembleRegressor(trials=2, n_jobs=1)
    with pytest.warns(UserWarning, match="10 fullest of the sparse matrix's 200"):
        regressor.fit(csc_array(X), y)
    assert regressor.score(csc_array(X), y) > 0.95
    twice = np.vstack([X, X])  # More than one batch.
    np.testing.assert_allclose(regressor.predict(csc_array(twice)), regressor.predict(twice))
