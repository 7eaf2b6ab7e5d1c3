"""What the project declares, against what it uses."""

import functools
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from helpers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
CORE = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRAS = [
    Requirement(line) for lines in PROJECT["optional-dependencies"].values() for line in lines
]
PACKAGES = ("othello_gym", "agents/othello_agents")
IMPORT = re.compile(r"^( *)(?:import|from(?= [\w.]+ import)) (\w+)", re.MULTILINE)
providers = functools.cache(packages_distributions)


def imports(folder):
    """The outside modules that a folder's files import: anywhere, and as they are imported."""
    paths = list((ROOT / folder).rglob("*.py"))
    ours = {"othello_gym", "othello_agents", *sys.stdlib_module_names}
    if folder not in PACKAGES:  # scripts and tests import their neighbours
        ours |= {path.stem for path in [*paths, *(ROOT / "experiments").iterdir()]}
    found = [
        (indent, module)
        for path in paths
        for indent, module in IMPORT.findall(path.read_text("utf-8"))
        if module not in ours
    ]
    return {module for _, module in found}, {module for indent, module in found if not indent}


def undeclared(modules, requirements):
    declared = {canonicalize_name(requirement.name) for requirement in requirements}
    return {
        module
        for module in modules
        if declared.isdisjoint(map(canonicalize_name, providers().get(module, [module])))
    }


@pytest.mark.parametrize("folder", [*PACKAGES, "experiments"])
def test_every_imported_package_is_declared(folder):
    assert undeclared(imports(folder)[0], CORE + EXTRAS) == set()


def test_the_tests_packages_are_declared():
    """Only installed ones count, since tests also import modules that they write."""
    assert undeclared(imports("tests")[0] & set(providers()), CORE + EXTRAS) == set()


@pytest.mark.parametrize("folder", PACKAGES)
def test_no_module_needs_an_extra_to_be_imported(folder):
    _, at_import = imports(folder)
    assert undeclared(at_import, CORE) == set()
    assert "numpy" in undeclared(at_import, [])


def test_every_declared_package_is_pinned_within_its_range():
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    pins = [line.partition("#")[0].strip().split("==") for line in lines if line[0] != "#"]
    versions = {canonicalize_name(name): version for name, version in pins}
    for requirement in CORE + EXTRAS:
        if requirement.name != PROJECT["name"]:
            assert versions[canonicalize_name(requirement.name)] in requirement.specifier


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("version", ["3.10", "3.15", ""])
def test_make_refuses_another_python_before_it_installs(tmp_path, version):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho {version}\n")
    python.chmod(0o755)
    done = subprocess.run(["make", "PYTHON=./python"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode
    assert f"./python is {version or 'missing'}. Name one" in done.stderr
    assert "venv" not in done.stdout
