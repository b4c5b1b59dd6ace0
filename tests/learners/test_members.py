from dataclasses import replace

import numpy as np
import onnx
import pytest

from flexemble.learners.export import export
from flexemble.learners.families import built_in_families
from flexemble.learners.family import Configuration, Workload
from flexemble.learners.features.views import tree_view
from flexemble.learners.fit import Resources
from flexemble.methods.paper_learners import PAPER_FAMILIES
from flexemble.methods.portfolio import portfolio
from flexemble.methods.studies.learners import NestedForests, PublishedForest
from flexemble.methods.teacher import teach
from flexemble.problem.metrics import find_metric

FAMILIES = built_in_families() | PAPER_FAMILIES
PUBLISHED = [
    Configuration("lasso", {"alpha": 0.001, "view": "linear"}),
    Configuration("svm", {"C": 3, "gamma": 0.1, "view": "linear"}),
]


def grown(configuration, rows):
    fit = FAMILIES[configuration.family].start(configuration.params, rows, Resources())
    for rounds in [20, 45] if len(fit.checkpoints) > 1 else fit.checkpoints:
        fit.grow(rounds)
    return fit


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_every_member_learns_and_is_saved_faithfully(make_rows, classes):
    rows, unseen = make_rows(classes), make_rows(classes, seed=1)
    rows = replace(rows, weights=np.random.default_rng(0).uniform(0.5, 1.5, len(rows)))
    metric = find_metric(None, rows.target)
    guess = metric.loss(unseen.y, np.tile(rows.prior, (len(unseen), 1)))
    for configuration in [*portfolio(FAMILIES.values(), Workload(rows)), *PUBLISHED]:
        member = export(grown(configuration, rows))  # Raises unless it agrees with the library.
        onnx.checker.check_model(member.graph)
        outputs = member.predict(unseen.features)
        alone = np.concatenate([member.predict(row[None]) for row in unseen.features[:20]])
        np.testing.assert_allclose(alone, outputs[:20], atol=5e-6, err_msg=configuration.key)
        if configuration.family != "prior" and "iterations" not in configuration.params:
            assert metric.loss(unseen.y, outputs) < 0.9 * guess, configuration


def test_a_class_that_the_rows_lack_keeps_its_column(make_rows):
    rows = make_rows(4, count=150)
    rows = rows.take(np.flatnonzero(rows.y != 1))
    for configuration in {
        r.family: r for r in portfolio(FAMILIES.values(), Workload(rows))
    }.values():
        outputs = export(grown(configuration, rows)).predict(rows.features)
        assert outputs.shape[1] == 4 and outputs[:, 1].mean() < 0.05, configuration


def test_a_member_that_disagrees_with_its_library_is_not_saved(make_rows):
    fit = grown(Configuration("xgboost", {"trees": 3}), make_rows())
    honest = fit.predict
    fit.predict = lambda rows: honest(rows) + 0.01 * np.isnan(rows.features[:, :1])
    with pytest.raises(ArithmeticError, match="does not predict what the library does"):
        export(fit)


def test_a_root_of_the_target_is_undone(make_rows):
    rows = make_rows()
    rows = replace(rows, levels=(0,) * 5, target=replace(rows.target, offset=5 * rows.target.scale))
    exact = PublishedForest().start(
        {"extra": True, "n_estimators": 3, "power": 0.25}, rows, Resources()
    )
    exact.grow(1)
    outputs = export(exact).predict(rows.features)
    np.testing.assert_allclose(outputs[:, 0], rows.y, atol=1e-4)


@pytest.mark.parametrize("extra", [False, True])
def test_no_leaf_of_a_saved_forest_holds_fewer_than_three_rows(make_rows, extra):
    fit = grown(Configuration("forest", {"extra": extra, "n_estimators": 5}), make_rows())
    assert min(tree.tree_.n_node_samples.min() for tree in fit.estimator.estimators_) == 3


def test_a_rare_levels_code_does_not_give_away_its_own_rows_target(make_rows):
    rows = make_rows(count=600)
    features = (np.arange(600)[:, None] // 2).astype(np.float32)
    coded = tree_view(replace(rows, features=features, levels=(300,))).training[:, 0]
    assert abs(np.corrcoef(coded, rows.y)[0, 1]) < 0.2


def test_no_training_row_is_a_kernel_centre(make_rows):
    params = {"view": "linear", "centres": 1000, "scale": 1, "noise": 1}
    fit = grown(Configuration("kernel", params), make_rows())
    gaps = np.abs((fit.centres / fit.scales)[:, None] - fit.view.training).max(axis=2)
    assert gaps.min() > 0.01


def test_no_validation_row_reaches_a_folds_teacher(make_problem):
    problem = make_problem()
    held = np.isin(np.arange(len(problem.rows)), problem.folds[0].valid)
    features = np.where(held[:, None], np.float32(1), problem.rows.features)
    spoiled = replace(problem.rows, features=features, y=np.where(held, 99, problem.rows.y))
    taught = [teach(p, 0, 200, np.inf) for p in (problem, replace(problem, rows=spoiled))]
    np.testing.assert_array_equal(taught[0].features, taught[1].features)
    np.testing.assert_array_equal(taught[0].outputs, taught[1].outputs)


@pytest.mark.parametrize("classes", [0, 3])
def test_a_forest_cut_from_a_larger_one_is_the_forest_itself(make_rows, classes):
    # With one column, no tie between columns is left to the random stream.
    rows, unseen = (
        replace(made, features=made.features[:, 1:2], levels=(0,))
        for made in (make_rows(classes), make_rows(classes, seed=1))
    )
    for trees, depth in [(3, 2), (3, 5), (8, 3)]:
        params = {"extra": False, "n_estimators": trees, "max_depth": depth}
        whole = PublishedForest().start(params, rows, Resources())
        whole.grow(1)
        cut = NestedForests((3, 8), range(2, 6)).start(params, rows, Resources()).predict(unseen)
        np.testing.assert_allclose(cut, whole.predict(unseen), atol=1e-12)


def test_derived_features_find_a_term_of_three_numbers_and_a_number_within_its_group(make_rows):
    def error_share(target):
        rows, unseen = make_rows(count=1500), make_rows(count=1500, seed=1)
        for each in (rows, unseen):
            each.features[:, 1] += 10 * np.sin(each.features[:, 4])
            each.y[:] = target(*each.features.T)
        usual = FAMILIES["lightgbm"].first_configurations(Workload(rows))[10]
        errors = []
        for pairs in ("derived", 0):
            fit = grown(Configuration("lightgbm", usual | {"pairs": pairs}), rows)
            errors.append(np.std(export(fit).predict(unseen.features)[:, 0] - unseen.y))
        return errors[0] / errors[1]

    assert error_share(lambda a, b, c, d, kind: np.sign(a * c - b / 7)) < 0.85
    assert error_share(lambda a, b, c, d, kind: b - 10 * np.sin(kind)) < 0.5


def test_readings_that_move_together_are_summarised_and_others_are_not(make_rows):
    def readings(seed, shared):
        """The target is how far ten readings, each in its own unit, disagree."""
        rng = np.random.default_rng(seed)
        own = rng.normal(size=(1500, 10)) * rng.uniform(0.1, 1, (1500, 1))
        values = own + shared * rng.normal(size=(1500, 1))
        features = (values * np.geomspace(1, 1000, 10)).astype(np.float32)
        features[::20, 0] = np.nan
        return replace(make_rows(count=1500), features=features, y=own.std(1), levels=(0,) * 10)

    rows, unseen = readings(0, shared=2), readings(1, shared=2)
    usual = FAMILIES["lightgbm"].first_configurations(Workload(rows))[10]
    errors = []
    for pairs in ("summaries", 0):
        fit = grown(Configuration("lightgbm", usual | {"pairs": pairs, "power": 1}), rows)
        errors.append(np.std(export(fit).predict(unseen.features)[:, 0] - unseen.y))
    assert errors[0] < errors[1] / 2
    assert tree_view(readings(0, shared=0), pairs="summaries").training.shape[1] == 10
