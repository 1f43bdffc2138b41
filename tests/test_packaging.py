import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support.driving import ROOT


def normal(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported():
    for path in (ROOT / "amos_tui").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_every_package_that_we_import_is_declared_and_has_a_version_for_ci():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    declared = {normal(line) for line in project["dependencies"] + extras}
    standard = {*sys.stdlib_module_names, "compression"}  # `compression` is imported only on 3.14 and later
    outside = {name.partition(".")[0] for name in imported()} - {"amos_tui", *standard}
    providers = packages_distributions()
    assert [name for name in outside if not declared & set(map(normal, providers.get(name, [name])))] == []
    constraints = (ROOT / ".ci" / "constraints.txt").read_text()
    assert declared <= set(map(normal, constraints.splitlines())) and "://" not in constraints
