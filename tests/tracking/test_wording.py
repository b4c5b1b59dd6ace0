"""Users' text, in names and descriptions that MLflow restricts or renders."""

import html

import pytest
from mlflow.utils.validation import _validate_metric_name

from flexemble.tracking.wording import as_markdown, chart_keys


@pytest.mark.parametrize(
    "text", ["<img src=x>", "[a](http://a.example)", "**b** _i_ `c`", "a\n\n# b", "&lt; :smile:"]
)
def test_markup_in_a_description_stays_text(text):
    escaped = as_markdown(text)
    assert html.unescape(escaped) == text
    assert not set(escaped) & set("<>[]*_`\n")


def test_plain_text_is_left_readable():
    reason = "Its limit max_trees is 5, and the champion's: unset."
    assert as_markdown(reason) == reason


@pytest.mark.parametrize("metric", ["auc", "tweedie:1.5", "<lambda>", "../a/b", "é", "x" * 300])
def test_any_metric_gives_keys_that_mlflow_takes(metric):
    for key in chart_keys(metric, higher_is_better=True):
        _validate_metric_name(key)
        assert key.count("/") == 1 and "higher is better" in key
