"""What many tests need: the installed command, programs from text, and outside tools."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from esterel.pipeline import link
from esterel.source import Source

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
COMMAND = str(Path(sys.executable).with_name("esterel"))


def esterel(*arguments, stdin="", cwd=None, env=None):
    """Runs the installed command. Whatever else happens, it must not end in a traceback."""
    done = subprocess.run(
        [COMMAND, *map(str, arguments)],
        input=stdin,
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=600,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def program(text, main=None, **options):
    return link([Source("test.strl", text)], main, **options)


def require(tool, package=None):
    """Skips the test without this tool, except in CI, where nothing may skip."""
    if not shutil.which(tool):
        missing(f"needs {tool}: apt-get install {package or tool}")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def call(*command, cwd=None, stdin=""):
    """The output of an outside tool, which must succeed."""
    done = subprocess.run(
        list(map(str, command)), input=stdin, cwd=cwd, capture_output=True, text=True, errors="replace", timeout=600
    )
    assert done.returncode == 0, f"{command[0]} exits {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
    return done.stdout
