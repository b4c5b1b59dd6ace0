"""The promotion rules, on real tables and learners whose merits are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from flexemble.options import TableOptions
from flexemble.problem.metrics import METRICS
from flexemble.runtime.blend import Blend
from flexemble.runtime.model import Model
from flexemble.tables import load_test_table, load_training_table
from flexemble.tracking.evidence import LIMITS, Terms
from flexemble.tracking.known_rows import KnownRows, digest_rows
from flexemble.tracking.pairing import Challenger, Champion, PairedPredictions, pair_on_table
from flexemble.tracking.promotion import judge

GOOD, GUESS = LinearRegression, DummyRegressor


def memoriser():
    """Perfect on rows that it has seen, and mediocre on others."""
    return KNeighborsRegressor(1)


def rows(count=300, seed=0, slope=3.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(count, 2)), columns=["a", "b"])
    return frame.assign(y=slope * frame["a"] + random.normal(size=count))


class Fitted:
    def __init__(self, learner, table, chosen):
        self.classes = table.target.classes
        y = table.y if self.classes else table.target.standardise(table.y)
        self.learner = learner().fit(table.features[chosen], y[chosen])

    def predict(self, features):
        if self.classes:
            return self.learner.predict_proba(features)
        return self.learner.predict(features)[:, None]


def contend(learner, frame, seed=0, folds=5, terms=None, **options):
    """A challenger, as training makes one."""
    table = load_training_table(frame, TableOptions(**{"target": "y", **options}))

    def fit(chosen):
        return Model(table.schema, table.target, [Fitted(learner, table, chosen)], Blend())

    if table.times is None:
        units = table.row_hashes if table.groups is None else table.groups
        codes = np.unique(units, return_inverse=True)[1]
        fold = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % folds
    else:
        fold = np.arange(len(frame)) * (folds + 1) // len(frame) - 1
    held_out = np.zeros((len(frame), len(table.target.classes) or 1))
    for k in range(folds):
        model = fit(fold != k if table.times is None else fold < k)
        held_out[fold == k] = model.outputs(table.features[fold == k])
    usual = Terms(
        metric="logloss" if table.target.classes else "rmse",
        limits=dict.fromkeys(LIMITS),
        group=options.get("group"),
        latest_time=None if table.times is None else table.times.max(),
        training_share=1 - 1 / folds,
        search_digest=None,
    )
    scored = np.flatnonzero(fold >= 0)
    terms = replace(usual, **terms or {})
    digests = digest_rows(table.features)
    return Challenger(fit(slice(None)), terms, table, digests, scored, held_out[scored])


def as_champion(side):
    """With only what its run would keep."""
    known = KnownRows.of(side.digests, side.table.times, side.scored_rows, {"only": side.held_out})
    return Champion(side.model, side.terms, known, "only")


def pair(champion, challenger):
    return pair_on_table(as_champion(champion), challenger)


def verdict(champion, challenger, test=None):
    test = None if test is None else load_test_table(test, challenger.table)
    return judge(as_champion(champion), challenger, test)


def test_a_better_model_is_promoted_and_a_worse_one_is_not():
    good, poor = contend(GOOD, rows()), contend(memoriser, rows())
    assert verdict(poor, good).promoted
    assert not verdict(good, poor).promoted
    assert "worse" in verdict(good, poor).reason


def test_reseeding_is_never_promoted_even_if_it_got_lucky():
    same = {"search_digest": "same"}
    result = verdict(contend(GUESS, rows(), terms=same), contend(GOOD, rows(), terms=same))
    assert not result.promoted
    assert "seed" in result.reason


def test_the_paired_test_alone_seldom_takes_chance_for_progress():
    equals = [
        contend(lambda seed=seed: ExtraTreeRegressor(random_state=seed), rows(), seed)
        for seed in range(10)
    ]
    results = [verdict(a, b).promoted for a in equals for b in equals if a is not b]
    assert np.mean(results) <= 0.05  # By the scores alone, half would be promoted.


def test_after_drift_the_champion_is_judged_on_the_new_rows_and_not_by_its_old_score():
    champion = contend(GOOD, rows())
    noisier = rows(seed=1, slope=-3).assign(y=lambda f: f["y"] + 2 * np.sin(1000 * f["b"]))
    assert verdict(champion, contend(GOOD, noisier)).promoted


def test_clearly_more_rows_win_unless_the_model_is_worse():
    champion = contend(GOOD, rows())
    more = pd.concat([rows(), rows(40, seed=1)], ignore_index=True)
    assert "340 rows to the champion's 300" in verdict(champion, contend(GOOD, more)).reason
    assert verdict(champion, contend(GOOD, more)).promoted
    assert not verdict(champion, contend(GOOD, more[:310])).promoted
    assert not verdict(champion, contend(memoriser, more)).promoted


def test_an_easier_table_does_not_make_a_worse_model_champion():
    champion = contend(GOOD, rows())
    easier = rows(seed=1).assign(y=lambda frame: 3 * frame["a"])
    assert not verdict(champion, contend(memoriser, easier)).promoted


@pytest.mark.parametrize("change", ["none", "shuffled", "column dropped", "target rounded"])
def test_a_champion_gets_no_credit_for_rows_it_memorised(change):
    champion = contend(memoriser, rows())
    later, options = pd.concat([rows(), rows(30, seed=1)], ignore_index=True), {}
    if change == "shuffled":
        later = later.sample(frac=1, random_state=0)[["b", "y", "a"]]
    elif change == "column dropped":
        options = {"drop": ["b"]}
    elif change == "target rounded":
        later = later.round({"y": 2})
    result = verdict(champion, contend(GOOD, later, **options))
    assert result.promoted
    assert "330 held-out rows" in result.reason


def test_seen_rows_use_stored_predictions_and_new_rows_the_champion_itself():
    champion = contend(memoriser, rows())
    new = rows(30, seed=1)
    pairs = pair(champion, contend(GOOD, pd.concat([new, rows()], ignore_index=True)))
    np.testing.assert_allclose(pairs.outputs[0][:30, 0], champion.model.predict(new))
    np.testing.assert_array_equal(pairs.outputs[0][30:], champion.held_out)


def test_new_rows_of_a_group_that_the_champion_saw_are_left_out():
    def visits(seed, patients):
        return rows(len(patients), seed).assign(patient=patients)

    first = visits(0, np.arange(200) // 10)
    later = pd.concat([first, visits(1, np.arange(40))], ignore_index=True)
    champion = contend(GOOD, first, group="patient")
    pairs = pair(champion, contend(GOOD, later, group="patient"))
    assert set(range(240)) - set(pairs.rows) == set(range(200, 220))


def test_a_champion_does_not_judge_rows_from_before_its_own():
    timed = rows(360).assign(t=np.arange(360) * 1.5)
    known = timed[:300].drop(index=range(200, 220))  # These arrive late.
    champion = contend(GOOD, known, time="t", drop=["t"])
    judged = set(pair(champion, contend(GOOD, timed, time="t", drop=["t"])).rows)
    assert judged == set(range(60, 360)) - set(range(200, 220))


def test_a_test_file_judges_on_no_group_that_either_model_is_known_to_have_seen():
    old = rows(200).assign(patient=np.arange(200) // 10)
    new = rows(200, seed=1).assign(patient=20 + np.arange(200) // 10)
    visits = rows(60, seed=2).assign(patient=np.arange(60))
    test = pd.concat([visits, old[old["patient"] < 5]], ignore_index=True)
    result = verdict(
        contend(GUESS, old, group="patient"), contend(GOOD, new, group="patient"), test
    )
    assert "same 35 test rows" in result.reason  # All but patients 0 to 4, and 20 to 39.


def coarse(count, seed=0):
    """Rows whose inputs repeat, with different targets."""
    return rows(count, seed).round({"a": 0, "b": 0})


def test_rows_with_equal_inputs_each_get_their_own_held_out_prediction():
    champion = contend(memoriser, coarse(300))
    longer = pd.concat([coarse(300), coarse(100, seed=1)], ignore_index=True)
    pairs = pair(champion, contend(GOOD, longer))
    assert len(pairs.rows) == 400
    np.testing.assert_array_equal(pairs.outputs[0][:300], champion.held_out)


def test_rows_that_only_their_time_tells_apart_are_known_in_a_moving_window():
    timed = coarse(420).assign(t=np.arange(420) * 1.5)
    champion = contend(GOOD, timed[:300], time="t", drop=["t"])
    pairs = pair(champion, contend(GOOD, timed[60:], time="t", drop=["t"]))
    assert list(pairs.rows + 60) == list(range(120, 420))
    stored = champion.held_out[champion.scored_rows >= 120]
    np.testing.assert_array_equal(pairs.outputs[0][:180], stored)
    np.testing.assert_allclose(pairs.outputs[0][180:, 0], champion.model.predict(timed[300:]))


def test_lenient_validation_cannot_beat_strict_validation():
    frame = rows().assign(patient=np.arange(300) // 10)
    strict, lenient = contend(GUESS, frame, group="patient"), contend(GOOD, frame, drop=["patient"])
    assert "not comparable" in verdict(strict, lenient).reason
    assert verdict(strict, lenient, test=rows(50, seed=1)).promoted


def test_copies_of_rows_are_no_further_evidence():
    def doubt(frame):
        champion = contend(memoriser, frame)
        return pair(champion, contend(GOOD, frame)).compare(METRICS["rmse"]).doubt

    assert doubt(pd.concat([rows(60)] * 25, ignore_index=True)) == pytest.approx(doubt(rows(60)))


def test_more_folds_alone_do_not_win():
    curve = rows(2000).assign(y=lambda frame: np.sin(2 * frame["a"]) * np.cos(2 * frame["b"]))
    few, many = contend(memoriser, curve, folds=4), contend(memoriser, curve, folds=10)
    assert not verdict(few, many).promoted


def test_a_test_file_judges_both_on_the_rows_new_to_them():
    champion, challenger = contend(GOOD, rows()), contend(memoriser, rows(seed=1, slope=-3))
    assert verdict(champion, challenger).promoted
    result = verdict(champion, challenger, pd.concat([rows(50, seed=2), rows(seed=1, slope=-3)]))
    assert not result.promoted
    assert "50 test rows" in result.reason
    assert "too few test rows" in verdict(champion, challenger, test=rows()).reason


def test_a_new_metric_must_not_cost_the_old_one():
    frame = rows(600).assign(y=lambda frame: np.where(frame["y"] > 0, "up", "down"))
    blurred = contend(lambda: DecisionTreeClassifier(max_depth=1), frame)
    assert verdict(blurred, contend(LogisticRegression, frame, terms={"metric": "auc"})).promoted
    timid = contend(
        lambda: LogisticRegression(alpha=1e4, fit_intercept=False), frame, terms={"metric": "auc"}
    )
    assert "worse in logloss" in verdict(blurred, timid).reason


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (rows().rename(columns={"y": "z"}), {"target": "z"}, "predicts 'z'"),
        (rows().assign(c=rows(seed=1)["a"]), {}, "requires columns"),
        (rows().drop(columns="b"), {}, "cannot predict"),
        (rows(), {"terms": {"limits": {"max_size": 1000}}}, "max_size"),
    ],
)
def test_surprises_are_not_promoted_however_good(frame, options, cause):
    result = verdict(contend(GUESS, rows()), contend(GOOD, frame, **options))
    assert not result.promoted
    assert cause in result.reason


def test_another_task_class_set_or_column_kind_is_not_promoted():
    def classifier(classes, **options):
        frame = rows().assign(y=lambda f: pd.qcut(f["y"], len(classes), list(classes)).astype(str))
        return contend(LogisticRegression, frame, **options)

    assert "task" in verdict(contend(GUESS, rows()), classifier("ab")).reason
    assert "'c'" in verdict(classifier("ab"), classifier("abc")).reason
    assert "positive" in verdict(classifier("ab"), classifier("ab", positive="a")).reason
    truths = rows().assign(y=lambda f: f["y"] > f["y"].median())
    sides = (contend(LogisticRegression, f) for f in (truths, truths.astype({"y": int})))
    assert "0, 1, False, True" in verdict(*sides).reason
    coded = rows().assign(b=np.arange(300) % 3)
    champion = contend(GUESS, coded, kinds={"b": "category"})
    assert "reads 'b' as a number" in verdict(champion, contend(GOOD, coded)).reason


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 1000), st.sampled_from(["rmse", "mae", "r2"]))
def test_swapping_the_sides_mirrors_the_comparison(seed, metric):
    table = load_training_table(rows(50), TableOptions(target="y"))
    a, b = table.y[:, None] + np.random.default_rng(seed).normal(size=(2, 50, 1))
    one, other = (
        PairedPredictions(table, np.arange(50), outputs, (None, None)).compare(METRICS[metric])
        for outputs in ((a, b), (b, a))
    )
    assert one.champion_score == other.challenger_score
    assert one.gain / one.doubt == pytest.approx(-other.gain / other.doubt)
