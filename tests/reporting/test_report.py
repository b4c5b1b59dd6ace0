"""The report and its measurements, for models whose behaviour is known."""

import os
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from flexemble.options import TableOptions
from flexemble.problem.metrics import find_metric
from flexemble.reporting.charts import Axis
from flexemble.reporting.diagnostics import confusion
from flexemble.reporting.findings import Findings, measure_importance
from flexemble.reporting.members import settings_text
from flexemble.reporting.report import render_report
from flexemble.runtime.blend import Blend
from flexemble.runtime.model import Model
from flexemble.selection.records import Candidate, MemberRecord, Outcome, TrialRecord
from flexemble.tables import load_training_table

MARKUP = "<script>alert('&')</script>"
RIVALS = ["ensemble", "cowe", "cowe-ith", "average", "stacked", "traditional", "untuned"]
RIVALS += ["flexible", "flexible-25", "flexible-100", "flexible-400"]
LONG = "a_column_with_a_very_long_name_" * 3
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Labels that touch or leave their chart, and points that cover each other.
COLLISIONS = """() => [...document.querySelectorAll("svg.chart")].flatMap(chart => {
    const frame = chart.getBoundingClientRect();
    const boxes = [...chart.querySelectorAll(":scope > text")]
        .filter(text => text.textContent).map(t => [t.textContent, t.getBoundingClientRect()]);
    const found = boxes.filter(([, a], i) =>
        a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 ||
        boxes.slice(i + 1).some(([, b]) =>
            a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
    ).map(([text]) => text);
    const discs = [...chart.querySelectorAll(".marker circle")]
        .map(disc => [disc.cx, disc.cy, disc.r].map(length => length.baseVal.value));
    return found.concat(discs.filter(([x, y, r], i) =>
        discs.slice(i + 1).some(([u, v]) => Math.hypot(x - u, y - v) < 2 * r)));
})"""


class FirstColumns:
    """Three parts the first feature to one part the second; for classes, always the first class."""

    def __init__(self, classes=0):
        self.classes = classes

    def predict(self, features):
        if self.classes:
            return np.tile(np.eye(self.classes)[0], (len(features), 1))
        return 3 * features[:, :1] + features[:, 1:2]


def fitted(y, columns=("a", "b", "c")):
    values = np.random.default_rng(0).normal(size=(len(y), len(columns)))
    frame = pd.DataFrame(values, columns=columns).assign(y=y)
    table = load_training_table(frame, TableOptions(target="y"))
    member = FirstColumns(len(table.target.classes))
    return table, Model(table.schema, table.target, [member], Blend())


def report_of(table, model, **changes):
    member = MemberRecord(0, MARKUP, 1.0, 0.5, {"rate": [0.1, 0.2, 0.3, 0.4], "kind": MARKUP})
    schedule = pd.DataFrame({"learning_rate": [0.5, 0.2], "max_depth": [3, 3], "splits": [7, 6]})
    held_out = model.outputs(table.features)
    best = Candidate(
        "only", model, 0.5, 0.0, 0.5, (0.5,), (member,), schedule, [], 9, 1, True, held_out
    )
    trial = TrialRecord(0, "s", "f", {}, "complete", 0.5, (0.5,), 0.1, 0.1)
    metric, rows = find_metric(None, table.target), np.arange(len(table.y))
    outcome = Outcome(
        (best,), (trial,), metric, "a guess", 1.0, rows, "one fold", False, "It won.", ()
    )
    names = changes.pop("rivals", ())
    rivals = [replace(best, name=name, within_limits=name != "untuned") for name in names]
    outcome = replace(outcome, candidates=(best, *rivals), **changes)
    return render_report(MARKUP, table, outcome, Findings.of(outcome, table, table))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("y", "section"),
    [
        (np.linspace(1e-9, 2e-9, 15), "Residuals"),
        (np.linspace(1e12, 1e12 + 7.3, 200), "Residuals"),
        ([MARKUP, "no"] * 20, "Calibration"),
        ([f"class {n}" for n in range(20)] * 5, "(others)"),
    ],
)
def test_the_report_is_self_contained_and_markup_stays_text(y, section):
    page = Page(report_of(*fitted(y, columns=(MARKUP, "b"))))
    assert not page.tags & {"script", "link", "img"}
    assert not [v for k, v in page.attributes if k in ("src", "href") or "nan" in v.split(",")]
    for expected in (MARKUP, section, "Leaderboard", "learning_rate", "Feature importance"):
        assert expected in page.text


def test_the_report_explains_its_candidates_and_repeats_the_warnings():
    warning = "No candidate is clearly better than a guess that ignores every column."
    page = Page(report_of(*fitted(np.linspace(0, 1, 50)), rivals=RIVALS, notes=(warning,)))
    for expected in (warning, "optimal weighted ensemble", "at most 25 splits", "+0.00%"):
        assert expected in page.text
    assert page.text.count("over a limit") == 1


def test_settings_are_in_words():
    params = {"view": "hinges", "pairs": 0, "stop": True, "trees": 1, "rows": 9, "max_depth": 3}
    assert settings_text(params, "x") == "columns as linear splines, early stopping, max_depth=3"
    assert settings_text({"width": 2}, "custom-mine") == "width=2"


@pytest.fixture(scope="module")
def browser_page():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is missing")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page()
        browser.close()


@pytest.mark.parametrize(
    "y",
    [
        np.linspace(1e9, 9e9, 200),
        np.linspace(1e-9, 2e-9, 200),
        [LONG, "no"] * 50,
        [f"{LONG}{n}" for n in range(5)] * 20,
        [f"{LONG}{n}" for n in range(20)] * 5,
    ],
)
def test_in_mlflows_frame_nothing_scrolls_sideways_or_hides_another(browser_page, y):
    browser_page.set_content(report_of(*fitted(y, columns=(LONG, "b")), rivals=RIVALS))
    for width in (560, 625, 1366):
        browser_page.set_viewport_size({"width": width, "height": 680})
        assert browser_page.evaluate("document.documentElement.scrollWidth") <= width
        assert browser_page.evaluate(COLLISIONS) == []
    assert browser_page.locator(".marker").count() == 2 * (1 + len(RIVALS))


@pytest.mark.parametrize("width", [3, 500])
def test_importance_finds_the_columns_that_the_model_uses(width):
    table, model = fitted(np.linspace(-1, 1, 600), [f"x{n}" for n in range(width)])
    importance, _ = measure_importance(model, table.features, seconds=5)
    assert list(importance["column"][:2]) == ["x0", "x1"]
    assert importance["importance"][:2].sum() == pytest.approx(1)
    assert len(importance) <= 60


def test_the_confusion_matrix_has_a_row_for_each_actual_class():
    table, model = fitted(["a"] * 5 + ["b"] * 15)
    counts = confusion(model, table.y, model.outputs(table.features)).counts
    assert counts.tolist() == [[5, 0], [15, 0]]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.floats(1e-12, 1e15), min_size=1, max_size=4), st.booleans())
def test_an_axis_holds_its_values_and_a_few_ticks(values, log):
    axis = Axis.around(values, log, (0, 100))
    assert 1 <= len(axis.ticks()) <= 32
    assert all(0 <= axis.place(value) <= 100 for value in values + axis.ticks())
