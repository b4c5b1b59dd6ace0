"""Texts and ids, from the sparse model's solver up to saved models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge as ReferenceRidge

from flexemble import Model
from flexemble.learners.effects.blocks import Block
from flexemble.learners.effects.extractor import fit_extractor
from flexemble.learners.effects.ridge import Ridge
from flexemble.options import Options
from flexemble.problem.loading import load_for_metric
from flexemble.problem.metrics import find_metric
from flexemble.problem.objective import table_rows

QUICK = {"method": "ensemble", "trials": 2, "metric": "r2"}  # LightGBM and a linear member.


def made_up_words(count, letters="abcdefghijklmnop", seed=0):
    rng = np.random.default_rng(seed)
    return np.array(["".join(rng.choice(list(letters), 7)) for _ in range(count)])


def reviews(count, seed, letters="abcdefghijklmnop", space=" "):
    """Each of 300 words has an effect, so the commonest 48 explain little."""
    words = made_up_words(300, letters)
    effects = np.random.default_rng(0).normal(size=300)
    rng = np.random.default_rng(seed)
    chosen = rng.integers(300, size=(count, 8))
    y = effects[chosen].sum(axis=1) + rng.normal(0, 0.3, count)
    return pd.DataFrame({"review": [space.join(row) for row in words[chosen]], "y": y})


def r2(model, frame):
    return 1 - np.mean((model.predict(frame) - frame.y) ** 2) / frame.y.var()


def rows_of(frame):
    table = load_for_metric(frame, Options.parse(target="y"), None)
    return table_rows(table, find_metric(None, table.target))


def one_hot(codes):
    return sparse.csr_array(np.eye(codes.max() + 1, dtype=np.float32)[codes])


def test_the_solver_agrees_with_scikit_learn_on_each_subset():
    rng = np.random.default_rng(0)
    blocks = [Block(one_hot(rng.integers(20, size=400)), penalty=3.0) for _ in range(2)]
    y = rng.normal(size=(400, 1)).astype(np.float32)
    weights = rng.uniform(0.5, 2, 400)
    subsets = np.column_stack([np.arange(400) < 300, np.ones(400, bool)])
    fitted = np.vstack(list(Ridge(blocks, weights).fit(y, subsets).values()))
    matrix = sparse.hstack([block.matrix for block in blocks]).toarray()
    for fit, subset in enumerate(subsets.T):
        reference = ReferenceRidge(3.0, fit_intercept=False)
        reference.fit(matrix[subset], y[subset, 0], weights[subset])
        np.testing.assert_allclose(fitted[:, fit, 0], reference.coef_, atol=0.01)


def test_each_block_finds_its_own_shrinkage():
    rng = np.random.default_rng(0)
    codes = rng.integers(300, size=(2, 6000))
    y = rng.normal(0, 1, 300)[codes[0]] + rng.normal(0, 0.25, 300)[codes[1]] + rng.normal(size=6000)
    blocks = [Block(one_hot(own), penalty=10.0) for own in codes]
    Ridge(blocks, np.ones(6000)).tune(y[:, None].astype(np.float32), rounds=3)
    # The best penalty is the noise's variance over the effects'.
    assert [block.penalties[0] for block in blocks] == pytest.approx([1, 16], rel=0.3)


def test_no_rows_features_depend_on_its_own_target():
    frame = reviews(600, seed=1).assign(shop=[f"shop{n % 50}" for n in range(600)])
    rows = rows_of(frame)
    y = rows.y.copy()
    y[0] += 3
    before, after = (fit_extractor(r).training_rows.features for r in (rows, replace(rows, y=y)))
    moves = np.abs(after - before)[:, 3]  # The sum follows the text's two lengths and the shop.
    # Only the penalties, which all rows set together, carry a trace of it.
    assert moves[0] < 0.03 and moves.max() > 0.15


@pytest.mark.parametrize("letters", ["abcdefghijklmnop", "абвгдежзиклмнопр"])
def test_a_text_is_read_far_beyond_its_commonest_words(fit_table, letters):
    best = fit_table(reviews(1500, 1, letters), **QUICK).best
    assert r2(best.model, reviews(500, 2, letters)) > 0.85


def test_word_order_counts(fit_table):
    rng = np.random.default_rng(0)
    words = np.array([rng.permutation(["not", "good", *"abcdef"]) for _ in range(900)])
    texts = pd.Series(map(" ".join, words))
    frame = pd.DataFrame({"text": texts, "y": np.where(texts.str.contains("not good"), "no", "ok")})
    best = fit_table(frame, method="ensemble", trials=2, metric="auc").best
    assert best.score > 0.99


@pytest.mark.filterwarnings("ignore::flexemble.UnfamiliarInputWarning")
def test_a_level_never_seen_is_predicted_by_its_parts(fit_table):
    rng = np.random.default_rng(0)
    genres = made_up_words(20)
    effects = rng.normal(size=20)
    lists = np.unique(np.sort([rng.choice(20, 3, replace=False) for _ in range(300)]), axis=0)
    lists = rng.permutation(lists)
    levels = pd.DataFrame({"genres": map("|".join, genres[lists]), "y": effects[lists].sum(axis=1)})
    seen = levels[:150].sample(900, replace=True, random_state=0)
    model = fit_table(seen.assign(y=seen.y + rng.normal(0, 0.3, 900)), **QUICK).best.model
    assert model.schema.columns[0].kind == "category"
    assert r2(model, levels[150:]) > 0.8


def ratings(count, seed, tastes=0.0):
    """Two ids, as whole numbers under names that do not say so."""
    effects = np.random.default_rng(0).normal(size=(2, 150, 3))
    rng = np.random.default_rng(seed)
    person, item = rng.integers(150, size=(2, count))
    y = effects[0, person, 0] + effects[1, item, 0] + rng.normal(0, 0.3, count)
    y += tastes * (effects[0, person, 1:] * effects[1, item, 1:]).sum(axis=1)
    return pd.DataFrame({"s": person * 7, "d": item + 1000, "y": y})


@pytest.mark.parametrize("tastes", [0, 1])
def test_whole_numbers_that_recur_act_as_ids_and_two_ids_interact(fit_table, tastes):
    best = fit_table(ratings(6000, 1, tastes), **QUICK).best
    assert r2(best.model, ratings(2000, 2, tastes)) > 0.9
    assert best.size < 200_000


def test_a_whole_number_with_a_smooth_effect_is_no_id():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 90, size=4000)
    assert (
        fit_extractor(
            rows_of(pd.DataFrame({"age": age, "y": np.sin(age / 20) + rng.normal(size=4000)}))
        )
        is None
    )


def test_a_whole_number_is_no_id_for_being_too_wavy_for_a_spline():
    rng = np.random.default_rng(0)
    level = rng.integers(200, size=6000)
    y = 0.3 * np.sin(level / 6) + rng.normal(size=6000)
    assert fit_extractor(rows_of(pd.DataFrame({"level": level, "y": y}))) is None


def test_an_id_is_crossed_with_a_number_where_each_visit_has_its_own_level(fit_table):
    rng = np.random.default_rng(0)
    visit = rng.integers(600, size=5000)
    frame = pd.DataFrame(
        {
            "user": [f"u{number}" for number in visit % 60],
            "moment": rng.uniform(0, 100, 600)[visit] + rng.uniform(0, 0.001, 5000),
            "y": rng.normal(size=600)[visit] + rng.normal(0, 0.3, 5000),
        }
    )
    model = fit_table(frame[:4000], families=["linear"], method="ensemble", trials=1).best.model
    assert r2(model, frame[4000:]) > 0.7


def test_members_share_one_extractor_and_predict_alike_alone_in_bulk_and_reloaded(
    fit_table, tmp_path
):
    frame = reviews(600, seed=1).assign(shop=np.arange(600) % 40)
    frame["y"] = pd.qcut(frame.y + frame.shop % 3, 3, labels=["low", "middle", "high"])
    candidates = fit_table(frame, trials=5).candidates
    model = next(each.model for each in candidates if each.name == "average")
    assert sum(bool(member.extractor) for member in model.members) > 1
    model.save(tmp_path)
    assert len(list(tmp_path.glob("*.onnx"))) == len(model.members) + 1

    in_bulk = model.predict_proba(frame)
    loaded = Model.load(tmp_path)
    alone = [loaded.predict_proba(record)[0] for record in frame[:20].to_dict("records")]
    np.testing.assert_allclose(alone, in_bulk[:20], atol=1e-6)


@pytest.mark.parametrize("limit", [{"max_trees": 5}, {"max_size": 20_000}])
def test_a_model_without_effects_carries_no_vocabulary(fit_table, limit):
    frame = reviews(1500, seed=1)
    best = fit_table(frame, trials=4, **limit).best
    assert best.within_limits and not best.model.schema.vocabularies
    assert best.model.predict(frame).shape == (1500,)
