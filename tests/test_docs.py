"""Runs the manual's examples as written, but with a few trials in place of each budget."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import flexemble
from flexemble import cli
from flexemble.methods.studies import paper
from flexemble.tuner import Tuner

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a cut-off run, another machine, Spark or a container engine, or have their own test.
NOT_RUN = re.compile(
    r"--resume|0\.0\.0\.0|TOKEN|\$PWD|\$\(|FLEXEMBLE_MODEL|mlflow|MLFLOW|flexemble ui|pytest|pip "
)
SHELL_TOOLS = ("python", "head", "sed", "echo")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line.removeprefix("uv run ") for line in lines if not line.startswith("#")]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def write_tables(folder, houses, sales):
    rng = np.random.default_rng(0)
    age, debt, years = rng.uniform(0.1, 2, (3, 200))
    tables = {
        "houses": houses,
        "new": houses.assign(id=houses.index),
        "march": houses,
        "sales": sales,
        "policies": pd.DataFrame({"age": age, "years": years, "claims": rng.poisson(age * years)}),
        "loans": pd.DataFrame({"age": age, "debt": debt, "defaulted": rng.random(200) < debt / 4}),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)


@pytest.fixture(scope="module")
def project(tmp_path_factory, make_frame, make_panel):
    """A folder with the manual's files, and a store with the models `houses` and `loans`."""
    folder, start = tmp_path_factory.mktemp("docs"), Tuner.__init__
    names = {"a": "rooms", "kind": "city", "y": "price"}
    frame = make_frame(count=80).rename(columns=names)[list(names.values())]
    write_tables(folder, frame, make_panel(months=36, shops=3).rename(columns={"y": "sales"}))

    def briefly(tuner, options, standalone=False, design=None):
        brief = {"time_budget": None, "folds": options.splitter or 2, "jobs": 1}
        brief["trials"] = options.trials if design else 3
        start(tuner, options.model_copy(update=brief), standalone=True, design=design)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        patch.setenv("BENTOML_HOME", str(folder / "bentoml"))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setattr(Tuner, "__init__", briefly)
        patch.setattr(paper, "SAMPLERS", ("grid",))
        patch.setattr(paper.ensembles, "__defaults__", (4, 1))
        run_ids = {
            "RUN_ID": flexemble.train("houses.csv", "price").run_id,
            "LOANS_RUN_ID": flexemble.train("loans.csv", "defaulted").run_id,
        }
        yield frame, run_ids


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, project, start_server, capsys):
    frame, run_ids = project
    with ExitStack() as servers:
        for line in commands(page):
            program, *words = (run_ids.get(w, w) for w in shlex.split(line, comments=True))
            if NOT_RUN.search(line):
                assert program != "flexemble" or cli.parse(words).run
            elif program in SHELL_TOOLS:
                subprocess.run(line, shell=True, check=True)
            elif words[0] == "serve":
                server = servers.enter_context(start_server(program, *words[1:], folder=Path.cwd()))
                assert server.post(
                    "/predict", json=server.get("/model").json()["example"]
                ).is_success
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
        compiled = compile(code, page.name, "exec")
        if "pyspark" not in code:
            exec(compiled, {"frame": frame})


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^:)#]*)#?([^:)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme]


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    committed = script["PAGE"].read_text(encoding="utf-8")
    assert committed == script["reference"](), "Run python docs/make_reference.py."
