from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st

from flexemble import UserError
from flexemble.learners.boosting.training_set import TrainingSet
from flexemble.learners.export import export
from flexemble.learners.fit import Resources
from flexemble.learners.pruning.fit import PrunedFit
from flexemble.learners.pruning.joint import JointFit
from flexemble.learners.pruning.nodes import Node, Rule
from flexemble.reporting.rules import booster_rules


def grown(rows, **params):
    usual = {"splits": 30, "trees": 100, "max_depth": 6, "passes": 2, "reg_lambda": 0.5}
    fit = PrunedFit(usual | params, rows, Resources())
    fit.grow(fit.checkpoints[0])
    return fit


@settings(max_examples=25)
@given(
    classes=st.sampled_from([0, 2, 4]),
    count=st.sampled_from([6, 40, 300]),
    splits=st.integers(1, 60),
    trees=st.integers(1, 8),
    depth=st.integers(1, 5),
)
def test_limits_hold_and_xgboost_predicts_what_was_fitted(
    make_rows, classes, count, splits, trees, depth
):
    rows = make_rows(classes, count, seed=splits)
    fit = grown(rows, splits=splits, trees=trees, max_depth=depth)
    schedule = fit.schedule(trees)
    assert schedule["splits"].sum() <= splits and len(schedule["splits"]) <= trees
    assert schedule["max_depth"].max() <= depth

    margins = np.tile(fit._forest.intercepts, (count, 1))
    for node in (node for root in fit._forest.roots for node in root.walk() if node.children):
        for child, share in zip(node.children, node.shares, strict=True):
            margins[child.rows, node.margin] += share * node.value
    saved = export(fit).predict(rows.features)
    np.testing.assert_allclose(saved, rows.loss.link.outputs(margins), atol=1e-4)


def test_trees_take_the_sizes_that_the_target_needs(make_rows):
    rows = make_rows(count=3000)
    high = rows.features[:, :3] > 1
    y = 2.0 * high.all(axis=1) + (rows.features[:, 4] % 3 == 0)
    fit = grown(replace(rows, y=y), splits=4, passes=8, reg_lambda=0.01)
    assert sorted(fit.schedule(4)["splits"]) == [1, 3]
    assert np.mean((fit.predict(rows)[:, 0] - y) ** 2) < 0.02


def test_pruning_leaves_the_values_that_a_fresh_fit_would_find(make_rows):
    rows = make_rows()
    splits = [Node(np.arange(len(rows), dtype=np.int32), 0) for _ in range(8)]
    for number, split in enumerate(splits):
        is_high = rows.features[:, number % 3] > 0.3 + number / 6
        split.split(Rule(0, np.array([True, False]), 1 - is_high.mean()), is_high.astype(int))
    derivatives = TrainingSet.of(rows, {}).derivatives
    joint = JointFit(splits, np.zeros(1), len(rows), derivatives, ridge=2.0)
    joint.refit(1)
    joint.prune(3)
    kept = [split for split in splits if split.children]
    values = [split.value for split in kept]
    JointFit(kept, np.zeros(1), len(rows), derivatives, ridge=2.0).refit(2)
    assert len(kept) == 3
    np.testing.assert_allclose(values, [split.value for split in kept], atol=1e-3)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_max_splits_gives_a_plain_booster_that_beats_equal_trees(fit_table, make_frame, classes):
    outcome = fit_table(make_frame(classes, count=900), max_splits=24, trials=8)
    assert all(candidate.splits <= 24 for candidate in outcome.candidates)
    scores = {candidate.name: candidate.score for candidate in outcome.candidates}
    assert outcome.best.name == "flexible" and scores["flexible"] < 0.9 * scores["traditional"]
    stock = xgboost.Booster(model_file=bytearray(outcome.best.model.booster))
    assert sum(tree.count("yes=") for tree in stock.get_dump()) == outcome.best.splits


def test_max_splits_holds_for_a_users_own_ranges_and_is_refused_below_the_classes(
    fit_table, make_frame
):
    ranges = {"max_depth": (1, 5), "learning_rate": (0.1, 1)}
    outcome = fit_table(make_frame(), max_splits=10, ranges=ranges, trials=8)
    assert not [trial.error for trial in outcome.trials if trial.error]
    assert all(candidate.splits <= 10 for candidate in outcome.candidates)
    with pytest.raises(UserError, match="at least 4, one for each class"):
        fit_table(make_frame(4), max_splits=3, trials=3)


def test_a_default_run_lists_taught_boosters_of_several_sizes(fit_table, make_frame):
    outcome = fit_table(make_frame(count=500), trials=30, folds=2)
    by_name = {candidate.name: candidate for candidate in outcome.candidates}
    small, large = by_name["flexible-25"], by_name["flexible"]
    assert small.splits <= 25 < large.splits and large.score < small.score
    assert small.size < large.size < by_name["ensemble"].size
    assert large.members[0].params["teacher_weight"]


def test_rules_are_in_the_users_names_and_units(fit_table):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"area": rng.choice([40, 60, 80], 400), "city": rng.choice(["Oslo", "Rome", "Bern"], 400)}
    )
    frame["y"] = 1000.0 * ((frame.area > 70) & (frame.city == "Oslo")) + rng.normal(size=400)
    best = fit_table(frame, max_splits=2, trials=6).best
    [tree] = booster_rules(best.model, best.trees)
    highest = max(tree.rules, key=lambda rule: rule.amount)
    assert sorted(highest.conditions) == ["area is at least 70", "city is 'Oslo'"]
    assert highest.amount - min(rule.amount for rule in tree.rules) == pytest.approx(1000, rel=0.02)
