import pytest
from sklearn.utils.estimator_checks import check_estimator

import flexemble

QUICK = {"trials": 2, "folds": 2, "n_jobs": 1}


@pytest.mark.parametrize(
    "estimator",
    [
        flexemble.FlexibleBoosterRegressor(max_trees=5, **QUICK),
        flexemble.FlexibleBoosterClassifier(max_trees=5, **QUICK),
        flexemble.WeightedEnsembleRegressor(**QUICK),
        flexemble.WeightedEnsembleClassifier(**QUICK),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failures = {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"}
    assert not failures
    assert sum(result["status"] == "passed" for result in results) > 45
