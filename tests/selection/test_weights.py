from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from flexemble.learners.family import Configuration
from flexemble.methods.paper_blends import cowe, cowe_ith
from flexemble.problem.losses import AbsoluteError, SquaredError, log_loss
from flexemble.search.trial import Scores, Trial
from flexemble.selection.calibration import best_temperature
from flexemble.selection.ensemble import regularised_ensemble
from flexemble.selection.pool import Pool
from flexemble.selection.weights import WeightSolver, solve_simplex, weight_penalty


def assert_optimal(weights, gradient, tolerance):
    """On the simplex, every weighted member has the same gradient, and no other has a lower one."""
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    assert gradient[weights > 1e-4].max() - gradient.min() <= tolerance


@given(st.integers(0, 999), st.integers(1, 12), st.integers(3, 60), st.integers(-9, 9))
def test_squared_error_weights_are_optimal_at_any_scale(seed, members, rows, power):
    rng = np.random.default_rng(seed)
    residuals = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, members)) * rng.random(members)
    residuals = np.column_stack([residuals, residuals[:, 0]]) * 10.0**power  # With a twin.
    gram = residuals.T @ residuals
    weights = solve_simplex(gram)
    assert_optimal(weights, gram @ weights, 1e-7 * gram.max())


@given(st.integers(0, 999), st.integers(1, 8), st.integers(2, 4))
def test_log_loss_weights_are_optimal_under_row_weights(seed, members, classes):
    rng = np.random.default_rng(seed)
    y, row_weights = rng.integers(classes, size=100), rng.random(100)
    outputs = [rng.dirichlet(np.full(classes, rng.uniform(0.1, 5)), 100) for _ in range(members)]
    solver = WeightSolver(y, outputs, log_loss(classes))
    weights = solver.solve(np.arange(members), row_weights)
    gradient = -(row_weights / (solver.columns @ weights)) @ solver.columns
    assert_optimal(weights, gradient / row_weights.sum(), 1e-4)


def test_absolute_error_weights_match_a_linear_programme():
    residuals = np.random.default_rng(0).standard_t(2, (80, 4)) * [1, 1, 2, 5]
    outputs = list(residuals.T[:, :, None])
    weights = WeightSolver(np.zeros(80), outputs, AbsoluteError()).solve(np.arange(4), np.ones(80))
    bounds = np.block([[residuals, -np.eye(80)], [-residuals, -np.eye(80)]])
    is_weight = np.arange(84) < 4
    exact = linprog(~is_weight, bounds, np.zeros(160), [is_weight], [1]).fun
    assert np.abs(residuals @ weights).sum() == pytest.approx(exact, rel=1e-3)


def test_on_few_rows_weight_goes_to_each_family_and_to_its_early_trials():
    families = ["forest"] * 5 + ["linear"]
    equally_good = list(np.eye(6)[:, :, None] + 1)
    solve = partial(
        WeightSolver(np.zeros(6), equally_good, SquaredError()).solve, np.arange(6), np.ones(6)
    )
    few, many = (solve(weight_penalty(families, rows)) for rows in (200, 10**7))
    assert few[5] > 0.35 and few[0] > few[1] > few[4]
    np.testing.assert_allclose(many, 1 / 6, atol=1e-3)


def test_timid_probabilities_are_sharpened():
    rng = np.random.default_rng(0)
    chance = rng.random(5000)
    timid = np.column_stack([1 - chance, chance]) ** (1 / 1.5)
    y, timid = (rng.random(5000) < chance).astype(int), timid / timid.sum(axis=1, keepdims=True)
    assert best_temperature(y, timid, np.ones(5000)) == pytest.approx(1 / 1.5, abs=0.04)


def test_cowe_ith_finds_the_best_combination_where_cowe_does_not(make_problem):
    problem, rng = make_problem(), np.random.default_rng(0)
    y, (shared, opposed) = problem.scored.y, rng.normal(size=(2, 300))
    errors = {"a": [shared, 2 * opposed], "b": [1.1 * shared, -2 * opposed], "c": [3 * shared]}
    trials = [
        Trial(
            0,
            "",
            Configuration(family, {}),
            Scores(0, outputs=(y + error + rng.normal(0, 0.1, 300))[:, None]),
        )
        for family in errors
        for error in errors[family]
    ]
    pool = Pool(problem, trials)
    losses = []
    for members in product([0, 1], [2, 3], [4]):
        residuals = np.column_stack([pool.outputs[member][:, 0] - y for member in members])
        losses.append(np.sqrt(np.mean((residuals @ solve_simplex(residuals.T @ residuals)) ** 2)))
    assert problem.loss(pool.choose(cowe_ith).apply(pool.outputs)) == pytest.approx(min(losses))
    assert problem.loss(pool.choose(cowe).apply(pool.outputs)) > 5 * min(losses)


@pytest.mark.parametrize(("count", "kept"), [(2000, 3), (3000, 2)])
def test_on_many_rows_a_member_that_buys_next_to_nothing_is_left_out(
    make_rows, make_problem, count, kept
):
    problem = make_problem(make_rows(count=count))
    shared, *own = np.random.default_rng(0).normal(size=(4, count, 1))
    truth = problem.scored.y[:, None] + shared
    outputs = [truth + 0.3 * own[0], truth + 0.3 * own[1], truth + 0.3 * own[1] + 0.02 * own[2]]
    trials = [
        Trial(number, "", Configuration(f"family {number}", {}), Scores(outputs=each))
        for number, each in enumerate(outputs)
    ]
    weights = regularised_ensemble(Pool(problem, trials), 0).weights
    assert np.count_nonzero(weights) == kept and weights[0] > 0.3
