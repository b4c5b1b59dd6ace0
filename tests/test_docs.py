"""Runs the manual's examples as written, but with a few trials in place of each budget."""

import re
import shlex
from pathlib import Path

import pytest

from flexemble import cli
from flexemble.fitting import Fitter
from flexemble.studies import paper

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These wait for Ctrl-C or need what a page only names. Other tests run them.
ONLY_PARSED = re.compile(r"flexemble (serve|ui|build|promote)|RUN_ID|diabetes")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def houses(tmp_path_factory, make_frame):
    """A folder with the manual's files, and a store in which `houses` is registered."""
    folder, start = tmp_path_factory.mktemp("docs"), Fitter.__init__
    names = {"a": "rooms", "kind": "city", "y": "price"}
    frame = make_frame(count=80).rename(columns=names)[list(names.values())]
    frame.to_csv(folder / "houses.csv", index=False)
    frame.rename_axis("id").to_csv(folder / "new.csv")

    def briefly(fitter, options, standalone=False):
        brief = {"time_budget": None, "trials": 3, "folds": 2, "jobs": 1}
        start(fitter, options.model_copy(update=brief), standalone=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        patch.setattr(Fitter, "__init__", briefly)
        patch.setattr(paper, "SAMPLERS", ("grid",))
        patch.setattr(paper.ensembles, "__defaults__", (4, 1))
        assert cli.main(["train", "houses.csv", "--target", "price"]) == 0
        yield frame


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, houses, capsys):
    for line in "".join(blocks(page, "sh")).splitlines():
        if (line := line.removeprefix("uv run ")).startswith("flexemble "):
            words = shlex.split(line, comments=True)[1:]
            if ONLY_PARSED.search(line):
                assert cli.parse(words).run
            else:
                assert cli.main(words) == 0, capsys.readouterr().err
    for code in blocks(page, "python"):
        exec(code, {"frame": houses})
    for link in re.findall(r"\]\(([^:)#]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists()
