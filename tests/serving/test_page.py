"""What the served page tells a caller."""

from dataclasses import replace

import pytest

from flexemble.errors import UserError
from flexemble.serving.openapi import specification
from flexemble.serving.payloads import Question
from flexemble.serving.release import Release


def info(model):
    return specification(Release(model, "model", 1), secured=False)["info"]


def test_it_says_what_the_model_predicts(regressor, classifier):
    assert info(regressor)["summary"] == "Predicts 'price', a number, from 5 columns."
    assert "'grade'" in info(classifier)["summary"]
    assert "'très bon'" in info(classifier)["summary"]


def test_the_users_names_stay_out_of_markdown(regressor):
    marked = info(replace(regressor, target=replace(regressor.target, name="[a](b)")))
    assert "[a](b)" in marked["summary"]
    assert "[a](b)" not in marked["description"]


def test_a_callers_typo_is_not_suggested(regressor, rows):
    release = Release(regressor, "model", 1)
    rows[0]["roms"] = rows[0].pop("rooms")
    with pytest.raises(UserError, match="Check the spelling: it has 'roms', not 'rooms'"):
        release.answer(Question(rows, release.fullest_options))
