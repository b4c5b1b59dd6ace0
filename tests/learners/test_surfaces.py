"""Effects of a place, from two numbers such as latitude and longitude."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from flexemble import Model
from flexemble.learners.effects.extractor import fit_extractor
from flexemble.learners.effects.surfaces import Surface, find_surface
from flexemble.learners.onnx.graph import Graph
from flexemble.runtime.member import Member


def houses(count, seed):
    """Each of 300 neighbourhoods has its own price."""
    centres, prices = np.split(np.random.default_rng(0).random((300, 3)), [2], axis=1)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((count, 4)), columns=["north", "east", "area", "age"])
    places = frame[["north", "east"]].to_numpy()
    nearest = ((places[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    return frame.assign(y=prices[nearest, 0] + frame.area / 2 + rng.normal(0, 0.05, count))


@pytest.fixture
def rows_of(make_rows):
    def make(frame, **fields):
        features = frame.drop(columns="y").to_numpy(np.float32)
        y = (frame.y - frame.y.mean()).to_numpy()
        return replace(make_rows(count=len(y)), features=features, y=y, levels=(0,) * 4, **fields)

    return make


def pair_in(rows):
    surface = find_surface(rows, rows.y[:, None])
    return surface and set(surface.pair)


def test_a_saved_model_knows_each_neighbourhood(fit_table, tmp_path):
    frame, unseen = houses(4000, 1), houses(1000, 2)
    frame.loc[:50, "north"] = np.nan
    quick = {"method": "ensemble", "trials": 1, "folds": 2, "families": ["linear"]}
    fit_table(frame, **quick).best.model.save(tmp_path)
    model = Model.load(tmp_path)
    assert np.std(model.predict(unseen) - unseen.y) < 0.2  # By the area alone it is 0.29.
    assert model.predict(unseen.iloc[0].to_dict())[0] == pytest.approx(model.predict(unseen)[0])
    with pytest.warns(match="east"):
        elsewhere = model.predict(unseen[:2].assign(north=[np.nan, 0.5], east=[0.5, 1e30]))
    assert (frame.y.min() < elsewhere).all() and (elsewhere < frame.y.max()).all()


def test_only_a_local_effect_of_free_numbers_makes_a_surface(rows_of):
    frame = houses(3000, 1)
    noise = np.random.default_rng(0).normal(size=len(frame))
    assert pair_in(rows_of(frame)) == {0, 1}
    assert not pair_in(rows_of(frame.assign(y=noise)))
    assert not pair_in(rows_of(frame.assign(y=frame.north + frame.east + noise / 10)))
    assert not pair_in(rows_of(frame, monotone=(1, 0, 0, 0)))


def test_copies_of_a_row_are_not_its_neighbours(rows_of):
    copies = np.arange(2000).repeat(3)
    frame = houses(2000, 1).assign(y=np.random.default_rng(0).normal(size=2000)).iloc[copies]
    assert pair_in(rows_of(frame))
    assert not pair_in(rows_of(frame, clusters=copies))


def test_no_rows_means_depend_on_its_own_target(rows_of):
    rows = rows_of(houses(3000, 1))
    y = rows.y.copy()
    y[0] += 2
    before, after = (fit_extractor(r).training_rows.features for r in (rows, replace(rows, y=y)))
    moves = np.abs(after - before).max(axis=1)
    assert moves[0] < 0.03 and moves.max() > 0.15  # Only the rounding carries a trace of it.


def test_a_place_with_under_three_rows_is_not_saved(rows_of):
    def mean_at_lone_place(count):
        frame = houses(2000, 1)
        frame.loc[: count - 1, ["north", "east", "y"]] = 5.0
        rows = rows_of(frame)
        graph = Graph(4)
        means = Surface(rows, (0, 1), rows.y[:, None]).write(graph, np.ones(len(rows), bool))
        return Member(graph.finish(means)).predict(rows.features[:1]).max()

    assert mean_at_lone_place(2) == 0 and mean_at_lone_place(3) > 4


def test_places_with_equal_means_get_exactly_equal_features(rows_of):
    """Or a split between them would go another way on another processor."""
    frame = houses(2000, 1)
    is_far = frame.index % 2
    rows = rows_of(frame.assign(north=frame.north + 100 * is_far, y=0.7 * is_far))
    graph = Graph(4)
    means = Surface(rows, (0, 1), rows.y[:, None]).write(graph, np.ones(len(rows), bool))
    assert len(np.unique(Member(graph.finish(means)).predict(rows.features))) == 2
