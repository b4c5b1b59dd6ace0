from dataclasses import replace

import numpy as np
import pytest

from flexemble.learners.export import export
from flexemble.learners.families.network import Network
from flexemble.learners.family import SMALL_ROWS, Workload
from flexemble.learners.fit import Resources
from flexemble.learners.networks.curves import Curves
from flexemble.learners.networks.perceptron import Perceptron


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_the_gradients_are_those_of_the_loss(activation):
    rng = np.random.default_rng(0)
    matrix = np.column_stack([rng.normal(size=(30, 2)), rng.integers(2, size=30)])
    network = Perceptron([3, 5, 4, 2], activation, Curves(matrix, pieces=4))
    shapes = {name: each.start.shape for name, each in network.parameters(np.zeros(2), rng).items()}
    weights = {name: rng.normal(0, 0.7, shape) for name, shape in shapes.items()}
    gradients = {name: np.zeros(shape) for name, shape in shapes.items()}
    margins, backward = network.forward(weights, matrix)
    backward(margins, gradients)

    def loss(name, move):
        return (network.forward(weights | {name: weights[name] + move}, matrix)[0] ** 2).sum() / 2

    for name, shape in shapes.items():
        move = 1e-7 * rng.normal(size=shape)
        change = (loss(name, move) - loss(name, -move)) / 2
        assert (gradients[name] * move).sum() == pytest.approx(change, rel=1e-4), name


@pytest.mark.parametrize("classes", [0, 3])
def test_a_larger_tables_networks_learn_and_are_saved_faithfully(make_rows, classes):
    rows, unseen = make_rows(classes, count=SMALL_ROWS + 1), make_rows(classes, seed=1)
    for params in Network().first_configurations(Workload(rows)).values():
        fit = Network().start(params, rows, Resources())
        fit.grow(4)
        outputs = export(fit).predict(unseen.features)  # Raises unless it agrees with NumPy.
        errors, spreads = (unseen.perfect_outputs - each for each in (outputs, rows.prior))
        assert (errors**2).mean() < 0.6 * (spreads**2).mean(), params


def test_curves_follow_a_number_that_a_plain_network_smooths_over(make_rows):
    def error(pieces):
        rows, unseen = (
            replace(each, y=np.sin(25 * each.features[:, 0], dtype=float))
            for each in (make_rows(count=2000), make_rows(seed=1))
        )
        params = Network().compact_configurations(Workload(rows))[0] | {"pieces": pieces}
        fit = Network().start(params, rows, Resources())
        fit.grow(10)
        return np.std(export(fit).predict(unseen.features)[:, 0] - unseen.y)

    assert error(pieces=48) < error(pieces=0) / 3
