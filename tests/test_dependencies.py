"""pyproject.toml names every package that the source imports, and the lock agrees with it."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def declared_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = list(project["dependencies"])
    for extra in project["optional-dependencies"].values():
        lines += extra
    return [Requirement(line) for line in lines]


def imported_packages(path):
    """The top-level names of a file's absolute imports, those inside functions included."""
    modules = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}


def test_every_imported_package_is_declared():
    declared = {canonicalize_name(requirement.name) for requirement in declared_requirements()}
    providers = packages_distributions()
    undeclared = {}  # IPython is imported only within a notebook, which has it.
    for path in (ROOT / "src").rglob("*.py"):
        for package in imported_packages(path) - sys.stdlib_module_names - {"flexemble", "IPython"}:
            distributions = map(canonicalize_name, providers.get(package, [package]))
            if declared.isdisjoint(distributions):
                undeclared[package] = str(path.relative_to(ROOT))
    assert not undeclared


def test_every_requirement_has_a_floor():
    for requirement in declared_requirements():
        assert ">=" in {clause.operator for clause in requirement.specifier}, requirement


def test_the_lock_holds_only_pins_and_they_are_within_the_declared_ranges():
    locked = {}
    for line in (ROOT / "requirements.lock").read_text(encoding="utf-8").splitlines():
        pin = Requirement(line)  # Fails on a line that names a registry or a folder.
        (clause,) = pin.specifier
        locked.setdefault(pin.name, []).append(clause.version)
    for requirement in declared_requirements():
        for version in locked[canonicalize_name(requirement.name)]:
            assert version in requirement.specifier, requirement
