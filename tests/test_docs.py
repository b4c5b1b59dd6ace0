"""Runs the manual's examples as written, but with a few trials in place of each budget."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

import flexemble
from flexemble import cli
from flexemble.methods.studies import paper
from flexemble.tuner import Tuner

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a cut-off run, another machine or a container engine, or have a test of their own.
NOT_RUN = re.compile(
    r"--resume|0\.0\.0\.0|TOKEN|\$PWD|\$\(|FLEXEMBLE_MODEL|mlflow|MLFLOW|pytest|pip "
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def houses(tmp_path_factory, make_frame, make_panel):
    """A folder with the manual's files, and a store in which `houses` is registered."""
    folder, start = tmp_path_factory.mktemp("docs"), Tuner.__init__
    names = {"a": "rooms", "kind": "city", "y": "price"}
    frame = make_frame(count=80).rename(columns=names)[list(names.values())]
    frame.to_csv(folder / "houses.csv", index=False)
    frame.rename_axis("id").to_csv(folder / "new.csv")
    make_panel(months=36, shops=3).rename(columns={"y": "sales"}).to_csv(
        folder / "sales.csv", index=False
    )

    def briefly(tuner, options, standalone=False, design=None):
        brief = {"time_budget": None, "trials": 3, "folds": 2, "jobs": 1}
        start(tuner, options.model_copy(update=brief), standalone=True, design=design)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        patch.setenv("BENTOML_HOME", str(folder / "bentoml"))
        patch.setattr(Tuner, "__init__", briefly)
        patch.setattr(paper, "SAMPLERS", ("grid",))
        patch.setattr(paper.ensembles, "__defaults__", (4, 1))
        result = flexemble.train("houses.csv", "price")
        yield frame, result.run_id


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line.removeprefix("uv run ") for line in dict.fromkeys(lines) if line[0] != "#"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, houses, start_server, capsys):
    frame, run_id = houses
    with ExitStack() as servers:
        for line in commands(page):
            program, *words = shlex.split(line.replace("RUN_ID", run_id), comments=True)
            if NOT_RUN.search(line):
                assert program != "flexemble" or cli.parse(words).run
            elif words[0] == "serve":
                server = servers.enter_context(start_server(program, *words[1:], folder=Path.cwd()))
                assert server.post("/predict", json=[{"rooms": 3, "city": "Oslo"}]).is_success
            elif program == "curl":
                if not shutil.which("curl") and not os.environ.get("CI"):
                    continue
                words[0] = words[0].replace("localhost:3000", str(server.base_url).rstrip("/"))
                answer = subprocess.check_output(["curl", "--noproxy", "*", "--fail", *words])
                assert b'"predictions"' in answer
            else:
                assert program == "flexemble"
                assert cli.main(words) == 0, capsys.readouterr().err
    for code in blocks(page, "python"):
        exec(code, {"frame": frame})
    for link in re.findall(r"\]\(([^:)#]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists()
