import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flexemble import UserError
from flexemble.options import TableOptions
from flexemble.problem.folds import find_clusters, shuffled_folds
from flexemble.problem.metrics import find_metric
from flexemble.problem.periods import Period, forward_folds, latest_periods
from flexemble.problem.validation import FoldCounts, validate
from flexemble.tables import load_training_table

CODES = st.lists(st.integers(0, 30), min_size=10, max_size=120).map(np.array)


@given(CODES.filter(lambda codes: len(set(codes)) > 1), st.integers(2, 8), st.integers(0, 9))
def test_each_row_is_scored_once_and_no_cluster_is_split(clusters, count, seed):
    folds = shuffled_folds(np.arange(len(clusters)) % 3, clusters, count, seed)
    assert sorted(np.concatenate([fold.valid for fold in folds])) == list(range(len(clusters)))
    for fold in folds:
        assert len(fold.valid) and len(fold.train) + len(fold.valid) == len(clusters)
        assert not set(clusters[fold.train]) & set(clusters[fold.valid])


def test_a_rare_class_is_spread_over_the_folds():
    y = np.repeat([0, 1], [95, 5])
    assert [y[fold.valid].sum() for fold in shuffled_folds(y, np.arange(100), 5, 0)] == [1] * 5


@given(CODES.filter(lambda times: len(set(times)) > 8), st.sampled_from([0, 1]))
def test_time_folds_train_only_on_the_past(times, gap):
    folds = forward_folds(times, latest_periods(times, 4, 3, reach=0), gap, None)
    assert times[folds[-1].valid].max() == times.max()
    for fold in folds:
        assert times[fold.train].max() + gap < times[fold.valid].min()
        assert np.isin(times, times[fold.valid]).sum() == len(fold.valid)


def test_one_time_or_one_group_is_refused():
    with pytest.raises(UserError, match="No later rows"):
        forward_folds(np.zeros(20), [Period(-1, 0)], 0, None)
    with pytest.raises(UserError, match="one group"):
        shuffled_folds(np.arange(20), np.zeros(20, int), 3, 0)


def test_copies_share_a_cluster_even_across_groups():
    hashes = np.array([1, 2, 3, 1, 4, 5, 6, 7])
    assert np.equal(*find_clusters(hashes, None)[[0, 3]])
    clusters = find_clusters(hashes, np.arange(8) // 2)
    assert len(set(clusters[:4])) == 1 and len(set(clusters)) == 3


def test_no_fold_trains_on_a_copy_of_its_rows_though_copies_link_every_group():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 3)), columns=[*"aby"])
    thrice = pd.concat([frame] * 3).assign(shop=np.random.default_rng(1).integers(10, size=450))
    table = load_training_table(thrice, TableOptions.parse(target="y", group="shop"))
    folds = validate(table, find_metric(None, table.target), FoldCounts(5, 5), 0).problem.folds
    for fold in folds:
        assert len(fold.train) > 150
        assert not set(table.row_hashes[fold.train]) & set(table.row_hashes[fold.valid])
        assert not set(table.groups[fold.train]) & set(table.groups[fold.valid])


def test_the_seed_and_a_guess_at_nearly_every_class_do_not_give_the_folds():
    def fold_of_each_row(y):
        frame = pd.DataFrame({"a": np.arange(200) / 7, "y": y})
        table = load_training_table(frame, TableOptions.parse(target="y"))
        problem = validate(table, find_metric(None, table.target), FoldCounts(5, 5), 0).problem
        return np.argsort(problem.scored_positions) // 40

    y = np.random.default_rng(0).choice(["no", "yes"], 200)
    guess = y.copy()
    guess[[np.argmax(y == "no"), np.argmax(y == "yes")]] = "yes", "no"
    assert np.mean(fold_of_each_row(y) == fold_of_each_row(guess)) < 0.3
