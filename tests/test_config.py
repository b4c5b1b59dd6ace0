import pytest

from flexemble import cli, training
from flexemble.cli.flags import read_flags
from flexemble.options import Options


@pytest.mark.parametrize(
    ("saved", "given", "budget"),
    [("time_budget", "trials", (None, 4)), ("trials", "time_budget", (4, None))],
)
def test_a_budget_replaces_the_files_other_one(saved, given, budget, tmp_path, monkeypatch):
    config = tmp_path / "train.yaml"
    config.write_text(f"target: y\n{saved}: 30\n")
    words = ["train", "t.csv", f"--config={config}", f"--{given.replace('_', '-')}=4"]
    flagged = Options.parse(**read_flags(cli.parse(words), Options))
    monkeypatch.setattr(training, "run_training", lambda _, keywords: Options.parse(**keywords))
    for options in (flagged, training.train("t.csv", config=config, **{given: 4})):
        assert (options.target, options.time_budget, options.trials) == ("y", *budget)
