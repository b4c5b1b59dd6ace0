"""Input that training never showed gets a sensible prediction, a wider interval and a warning."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flexemble import Model, UnfamiliarInputWarning
from flexemble.cli import main

USUAL = {"area": 110.0, "shop": "south", "age": 20.0}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    shop = rng.choice(["north", "south", "east", None], 800, p=[0.3, 0.3, 0.3, 0.1])
    frame = pd.DataFrame({"area": rng.uniform(20, 200, 800), "shop": shop})
    frame["age"] = np.where(rng.random(800) < 0.1, np.nan, rng.uniform(0, 40, 800))
    by_shop = frame.shop.map({"north": 450, "south": 500, "east": 550}).fillna(0)
    return frame.assign(y=2 * frame.area + by_shop + rng.normal(0, 5, 800))


@pytest.fixture(scope="module", params=[{"max_trees": 15}, {}], ids=["booster", "ensemble"])
def model(request, frame, fit_table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    fit_table(frame, trials=6, **request.param).best.model.save(folder)
    return Model.load(folder)


def predicted(model, **changes):
    """The prediction and its 90% bounds."""
    with warnings.catch_warnings(action="ignore"):
        row = {**USUAL, **changes}
        return model.predict(row)[0], *model.predict_interval(row)[0]


def test_a_new_null_gets_the_mean_and_an_interval_that_holds_the_rows_it_could_be(model, frame):
    value, lower, upper = predicted(model, area=None)
    possible = frame.y[frame.shop == "south"]
    assert value == pytest.approx(possible.mean(), abs=15)
    assert possible.between(lower, upper).mean() > 0.85


def test_a_new_level_is_an_average_level_and_not_a_blank(model):
    value, lower, upper = predicted(model, shop="harbour")
    assert value == pytest.approx(720, abs=20)
    assert lower < 680 and upper > 760
    assert predicted(model, shop=None)[0] == pytest.approx(220, abs=30)


def test_a_far_out_number_is_bounded_and_its_interval_reaches_the_usual_values(model):
    value, lower, _ = predicted(model, area=110_000)
    assert 850 < value < 1350
    assert lower < 720


def test_the_training_rows_and_those_just_beyond_raise_no_warning(model, frame):
    with warnings.catch_warnings(action="error"):
        model.predict_interval(frame)
        model.predict({**USUAL, "area": 250, "age": None})


def test_findings_are_counted_by_column_with_the_whole_column_first(model):
    rows = pd.DataFrame({"area": [None, None, 9e9, 50], "shop": "harbour", "age": 3})
    found = [(w["column"], w["kind"], w["rows"]) for w in model.answer(rows).warnings()]
    assert found == [("shop", "unseen_level", 4), ("area", "new_null", 2), ("area", "far_out", 1)]
    with pytest.warns(UnfamiliarInputWarning, match="^In every row, 'shop'") as caught:
        model.predict(rows)
    assert caught[0].filename == __file__


ROWS = st.fixed_dictionaries(
    {
        "area": st.none() | st.floats(),
        "shop": st.sampled_from(["north", "harbour", None]),
        "age": st.none() | st.floats(),
    }
)


@given(st.lists(ROWS, min_size=1, max_size=5))
@pytest.mark.filterwarnings("ignore::flexemble.UnfamiliarInputWarning")
def test_any_row_is_predicted_within_reason_and_the_same_alone(model, rows):
    together = model.predict(rows)
    assert np.all(np.abs(together) < 2000)
    np.testing.assert_allclose(together, [model.predict(row)[0] for row in rows], atol=0.01)


def test_rare_levels_teach_what_an_unseen_one_means(fit_table):
    sellers = ["chain"] * 150 + ["market"] * 150 + [f"person {n}" for n in range(60)]
    frame = pd.DataFrame({"seller": sellers, "x": np.random.default_rng(0).normal(size=360)})
    frame["y"] = frame.x + np.where(frame.seller.str.startswith("person"), 10, 50)
    model = fit_table(frame, trials=3).best.model
    assert model.answer({"seller": "a stranger", "x": 0})["predictions"] == pytest.approx(10, abs=2)


def test_predict_says_what_it_found_in_the_whole_file(model, tmp_path, capsys):
    model.save(tmp_path / "model")
    (tmp_path / "rows.csv").write_text("area,shop,age\n50,harbour,3\n,north,4\n60,pier,5\n")
    assert main(["predict", str(tmp_path / "model"), str(tmp_path / "rows.csv")]) == 0
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == 4
    assert "In 2 of 3 rows, 'shop' has a level" in err and "In 1 of 3 rows, 'area' has no" in err


def test_the_server_warns_and_counts(fit_table, frame, start_server, tmp_path):
    fit_table(frame, trials=2, max_trees=2).best.model.save(tmp_path / "shops")
    new_shop = [{**USUAL, "shop": "harbour"}]
    with start_server("flexemble", tmp_path / "shops", folder=tmp_path) as server:
        assert "warnings" not in server.post("/predict", json=[USUAL]).json()
        (own,) = server.post("/predict", json=new_shop).json()["warnings"]
        assert server.post("/invocations", json={"inputs": new_shop}).json()["warnings"] == [own]
        metrics = server.get("/metrics").text
    assert (own["column"], own["kind"], own["rows"]) == ("shop", "unseen_level", 1)
    (line,) = [x for x in metrics.splitlines() if x.startswith("flexemble_unfamiliar_rows_total")]
    assert 'column="shop"' in line and line.endswith(" 2.0")
