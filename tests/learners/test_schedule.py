import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flexemble import UserError
from flexemble.learners.boosting.schedule import expand, group_sizes, parse_schedule
from flexemble.methods.booster_space import user_ranges


@given(st.integers(1, 2000).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, n))))
def test_groups_cover_every_tree_and_start_fine(counts):
    trees, groups = counts
    sizes = group_sizes(trees, groups)
    assert (sizes.sum(), len(sizes)) == (trees, groups)
    assert sizes.min() == sizes[0] >= 1


def test_a_short_list_is_stretched_smoothly_or_over_groups():
    params = {"trees": 5, "learning_rate": [0.1, 0.5], "max_depth": [2, 6]}
    np.testing.assert_allclose(expand(params, 5)["learning_rate"], [0.1, 0.2, 0.3, 0.4, 0.5])
    assert expand(params, 7)["max_depth"].tolist() == [2, 3, 4, 5, 6, 6, 6]
    assert expand({**params, "shape": "groups"}, 5)["max_depth"].tolist() == [2, 6, 6, 6, 6]


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"eta": [0.1]}, "Use 'learning_rate'"),
        ({"max_bin": [16]}, "cannot be set per tree"),
        ({"subsample": [0.5, 1.5]}, "not 1.5"),
        ({"max_depth": [2.5]}, "whole number"),
        ({"max_depth": [7]}, "deeper than max_depth"),
        ({"learning_rate": ["fast"]}, "not 'fast'"),
        ([{"gamma": 1}, {"subsample": 1}], "not nan"),
        ({"gamma": [1, 2], "subsample": [1]}, "a value per tree"),
    ],
)
def test_a_bad_schedule_is_refused(schedule, message):
    with pytest.raises(UserError, match=message):
        parse_schedule(schedule, None, 6)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [({"gamma": (2, 1)}, "low to high"), ({"max_depth": (1, 9)}, "limit of 6")],
)
def test_a_bad_range_is_refused(ranges, message):
    with pytest.raises(UserError, match=message):
        user_ranges(ranges, 6)
