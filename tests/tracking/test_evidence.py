"""What a real run keeps for later comparisons, and what it must not."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import flexemble
from flexemble.tuner import Tuner


def test_only_the_predictions_depend_on_targets_groups_or_the_order_of_rows(client, houses, quick):
    def evidence(frame):
        result = flexemble.train(frame, "price", group="agent", register=False, **quick)
        folder = Path(client.download_artifacts(result.run_id, "evidence"))
        assert {path.name for path in folder.iterdir()} == {"terms.json", "rows.npz"}
        with np.load(folder / "rows.npz") as stored:
            return {name: stored[name] for name in stored if not name.startswith("held_out.")}

    random = np.random.default_rng(0)
    inputs = houses[["area", "noise"]]
    one, other = (
        inputs.assign(price=random.choice(["low", "high"], 300), agent=random.choice(ids, 300))
        for ids in (np.arange(30), np.arange(100, 150))
    )
    kept = evidence(one)
    np.testing.assert_equal(kept, evidence(other.sample(frac=1, random_state=0)))

    features = inputs.astype(np.float32)
    reversible = pd.util.hash_pandas_object(features, index=False)
    assert not np.isin(reversible, kept["digests"]).any()


def test_a_champion_whose_evidence_was_deleted_stays(client, cli, houses, quick):
    run_id = flexemble.train(houses, "price", name="bare", **quick).run_id
    shutil.rmtree(Path(client.get_run(run_id).info.artifact_uri, "evidence"))
    assert "cannot be judged: its run's evidence is gone" in cli("register", run_id).out


def test_the_same_command_replaces_a_champion_that_was_starved_of_time(
    client, houses, quick, monkeypatch
):
    """A busy machine is stood in for by a search that finds only a slow learning rate."""

    def train(rates):
        def search_briefly(fitter, options, design):
            brief = {"time_budget": None, "trials": 2, "ranges": {"learning_rate": rates}}
            start(fitter, options.model_copy(update=brief), standalone=True)

        monkeypatch.setattr(Tuner, "__init__", search_briefly)
        timed = quick | {"trials": None, "time_budget": 5}
        return flexemble.train(houses, "price", name="starved", **timed)

    start = Tuner.__init__
    train((0.01, 0.02))
    idle = train((0.5, 0.6))
    assert idle.promoted, idle.reason
