"""The shape of the project: what is packaged, and what imports what."""

import configparser
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT


def test_every_package_is_listed():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "esterel").rglob("*.py")}
    assert set(setup["options"]["packages"].split()) == found | {"esterel.runtime"}


def lint_imports(folder):
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_imports_follow_the_layers():
    done = lint_imports(ROOT)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "file, imported",
    [("ir/types.py", "esterel.cli.main"), ("ir/types.py", "esterel.ir.operators"), ("logic/aig.py", "esterel.source")],
)
def test_a_wrong_import_is_found_even_inside_a_function(tmp_path, file, imported):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    shutil.copytree(ROOT / "esterel", tmp_path / "esterel", ignore=shutil.ignore_patterns("__pycache__"))
    with open(tmp_path / "esterel" / file, "a") as source:
        source.write(f"def late():\n    import {imported}\n")
    done = lint_imports(tmp_path)
    assert done.returncode == 1 and "BROKEN" in done.stdout
