from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flexemble.learners.export import export
from flexemble.learners.families.xgboost import XGBoost
from flexemble.learners.fit import Resources

CONSTRAINTS = {"age": "increasing", "score": "decreasing"}
RUNS = {
    "values": {"trials": 14},
    "counts": {"trials": 5, "metric": "poisson"},
    "quantiles": {"trials": 4, "quantiles": [0.1, 0.9]},
    "median": {"trials": 4, "metric": "mae"},
    "classes": {"trials": 5, "positive": "a high one"},
    "booster": {"trials": 5, "max_splits": 40},
}


def table(count=400):
    """The target wiggles against both constraints, and `age` recurs like an id."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 70, count),
            "score": np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count)),
            "other": rng.normal(size=count),
            "agent": [f"office {code}" for code in rng.integers(40, size=count)],
        }
    )
    wiggles = np.sin(frame.age) + np.sin(3 * frame.score.fillna(0)) * frame.other
    return frame.assign(y=np.exp(0.5 * (frame.age / 15 - frame.score.fillna(0) + wiggles)))


@pytest.fixture(scope="module", params=RUNS)
def models(request, fit_table):
    frame = table()
    if request.param == "classes":
        frame["y"] = np.where(frame.y > frame.y.median(), "a high one", "low")
    outcome = fit_table(frame, monotone=CONSTRAINTS, folds=2, **RUNS[request.param])
    assert not [trial.error for trial in outcome.trials if trial.error] and not outcome.notes
    assert outcome.best.score < 0.85 * outcome.baseline_score
    return [candidate.model for candidate in outcome.candidates]


@settings(max_examples=15)
@given(
    column=st.sampled_from(list(CONSTRAINTS)),
    record=st.fixed_dictionaries(
        {
            "age": st.none() | st.floats(-100, 200),
            "score": st.none() | st.floats(-5, 5),
            "other": st.none() | st.floats(-1e6, 1e6),
            "agent": st.sampled_from(["office 3", "office 17", "unseen", None]),
        }
    ),
)
def test_no_candidate_breaks_a_constraint_on_any_input(models, column, record):
    values = np.unique([-1e9, *np.linspace(-4, 4, 150), *np.arange(10, 80, 0.5), 1e9])
    rows = [record | {column: value} for value in values]
    sign = 1 if CONSTRAINTS[column] == "increasing" else -1
    for model in models:
        outputs = model.outputs(model.inputs(rows))
        outputs = outputs[:, :1] if model.target.classes else outputs
        assert (sign * np.diff(outputs, axis=0) >= -1e-6 * outputs.max()).all()
        assert model.monotone == CONSTRAINTS


def test_a_member_that_breaks_a_constraint_is_not_saved(make_rows):
    rows = make_rows()
    fit = XGBoost().start({"trees": 20}, rows, Resources())
    fit.grow(20)
    fit.rows = replace(rows, monotone=(1, 0, 0, 0, 0))
    with pytest.raises(ArithmeticError, match="breaks a monotone constraint"):
        export(fit)
