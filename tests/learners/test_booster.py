import json
from dataclasses import replace

import numpy as np
import pytest
import xgboost

from flexemble.learners.boosting.booster import BoosterFit
from flexemble.learners.boosting.documents import as_booster, as_document, trees_of
from flexemble.learners.boosting.refined import RefinedFit
from flexemble.learners.boosting.schedule import PER_TREE
from flexemble.learners.fit import Resources
from flexemble.problem.metrics import find_metric
from flexemble.problem.rows import DistillationSet

BASE = {"learning_rate": 0.3, "max_depth": 4}
# For each parameter, a usual value and one that must change a tree.
CHANGES = {
    "learning_rate": (0.3, 0.9),
    "max_depth": (4, 1),
    "subsample": (1, 0.3),
    "colsample_bytree": (1, 0.2),
    "colsample_bylevel": (1, 0.2),
    "colsample_bynode": (1, 0.2),
    "min_child_weight": (1, 60),
    "reg_lambda": (1, 200),
    "reg_alpha": (0, 10),
    "gamma": (0, 8),
}


def grown(params, rows, kind=BoosterFit):
    fit = kind(params, rows, Resources())
    fit.grow(params["trees"])
    return fit


def loss(fit, rows):
    return find_metric(None, rows.target).loss(rows.y, fit.predict(rows))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_constant_schedule_is_plain_xgboost(make_rows, classes):
    rows, shared = make_rows(classes), {**BASE, "subsample": 0.7, "colsample_bytree": 0.8}
    fit = grown({"trees": 6, **{name: [value] * 6 for name, value in shared.items()}}, rows)
    objective = {0: "reg:squarederror", 2: "binary:logistic", 3: "multi:softprob"}[classes]
    settings = {"objective": objective, "seed_per_iteration": True, "nthread": 1, **shared}
    settings["num_class"] = classes if classes > 2 else 0
    matrix = xgboost.DMatrix(
        rows.features, rows.y, feature_types=list("qqqqc"), enable_categorical=True
    )
    plain = xgboost.train(settings, matrix, 6).predict(matrix).reshape(len(rows), -1)
    np.testing.assert_allclose(fit.predict(rows)[:, -plain.shape[1] :], plain, atol=1e-5)


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("name", PER_TREE)
def test_a_parameter_changes_its_own_tree_and_no_earlier_one(make_rows, name, published):
    rows = replace(make_rows(), levels=(0,) * 5)
    usual, changed = CHANGES[name]
    params = {**BASE, "trees": 4, "published": published}
    before = grown({**params, name: usual}, rows).booster.get_dump()
    after = grown({**params, name: [usual, usual, changed, usual]}, rows).booster.get_dump()
    assert after[:2] == before[:2]
    assert after[2] != before[2]


def test_depth_returns_after_a_shallow_tree(make_rows):
    dump = grown({"trees": 3, "max_depth": [3, 1, 2]}, make_rows()).booster.get_dump()
    assert [max(line.count("\t") for line in tree.splitlines()) for tree in dump] == [3, 1, 2]


def test_boosters_grown_in_turn_do_not_share_a_random_stream(make_rows):
    rows, params = make_rows(), {**BASE, "trees": 4, "subsample": 0.5, "colsample_bynode": 0.5}
    first, second = (BoosterFit(params, rows, Resources(seed)) for seed in (0, 1))
    for rounds in range(1, 5):
        first.grow(rounds)
        second.grow(rounds)
    assert first.booster.get_dump() == grown(params, rows).booster.get_dump()


@pytest.mark.parametrize("classes", [0, 2])  # With more, XGBoost's step differs by release.
def test_refining_without_any_refinement_is_plain_boosting(make_rows, classes):
    rows, params = make_rows(classes), {**BASE, "trees": 4}
    # Unequal weights, so that no two splits tie and leave the choice to rounding.
    rows = replace(rows, weights=np.random.default_rng(0).uniform(0.5, 1.5, len(rows)))
    plain, refined = grown(params, rows), grown(params, rows, RefinedFit)
    np.testing.assert_allclose(refined.predict(rows), plain.predict(rows), atol=1e-4)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("refinement", [{"refit": 1.0}, {"regrow": 2}])
def test_each_refinement_fits_better_and_stock_xgboost_loads_the_result(
    make_rows, classes, refinement
):
    rows, params = make_rows(classes), {**BASE, "trees": 4}
    refined = grown({**params, **refinement}, rows, RefinedFit)
    assert loss(refined, rows) < 0.9 * loss(grown(params, rows), rows)
    stock = xgboost.Booster(model_file=bytearray(refined.xgboost_file()))
    assert stock.num_boosted_rounds() == 4
    outputs = stock.inplace_predict(rows.features).reshape(len(rows), -1)
    ours = refined.predict(rows) if classes else rows.target.restore(refined.predict(rows))
    np.testing.assert_allclose(outputs, ours[:, -outputs.shape[1] :], atol=1e-4)


def test_past_its_deadline_a_booster_is_whole_but_not_refined(make_rows):
    rows, params = make_rows(), {**BASE, "trees": 4}
    late = RefinedFit({**params, "regrow": 2}, rows, Resources(is_late=lambda: True))
    late.grow(4)
    np.testing.assert_array_equal(late.predict(rows), grown(params, rows, RefinedFit).predict(rows))


def test_a_teachers_rows_are_learnt(make_rows):
    rows, more, unseen = make_rows(count=40), make_rows(count=3000, seed=1), make_rows(seed=2)
    taught = replace(rows, distillation_set=DistillationSet(more.features, more.perfect_outputs))
    params = {**BASE, "trees": 10, "refit": 0.1, "min_child_weight": 0.1}
    alone = loss(grown(params, rows, RefinedFit), unseen)
    assert loss(grown({**params, "teacher_weight": 0.9}, taught, RefinedFit), unseen) < 0.7 * alone


def test_a_split_at_minus_infinity_as_a_gpu_makes_is_read(make_rows):
    document = json.loads(grown({"trees": 1}, make_rows()).booster.save_raw("json"))
    trees_of(document)[0]["split_conditions"][0] = -np.inf
    on_gpu = xgboost.Booster(model_file=bytearray(json.dumps(document).encode()))
    assert b"-Infinity" in on_gpu.save_raw("json")
    features = make_rows().features
    rewritten = as_booster(as_document(on_gpu))
    np.testing.assert_array_equal(
        rewritten.inplace_predict(features), on_gpu.inplace_predict(features)
    )
