"""Finds and runs Berkeley ABC, which is optional."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from subprocess import DEVNULL, PIPE, STDOUT, Popen
from typing import NamedTuple

from esterel.diagnostics import UsageError

NAMES = ("berkeley-abc", "abc", "yosys-abc")
VARIABLE = "ESTEREL_ABC"


class Outcome(NamedTuple):
    """ABC exits 0 on errors: judge a run by what it printed, and by which of the wanted files it wrote."""

    printed: str
    files: dict[str, bytes]


def find_abc() -> str | None:
    """What $ESTEREL_ABC names (nothing, if it is empty), else a copy on PATH, else the one in pyosys."""
    chosen = os.environ.get(VARIABLE)
    if chosen == "":
        return None
    if chosen:
        if not (found := shutil.which(chosen)):
            raise UsageError(f"${VARIABLE} names {chosen}, which is not a program")
        return os.path.abspath(found)
    for name in NAMES:
        if found := shutil.which(name):
            return os.path.abspath(found)
    package = find_spec("pyosys")
    folders = package.submodule_search_locations if package else None
    return shutil.which("yosys-abc", path=os.pathsep.join(folders)) if folders else None


def run_abc(program: str, script: str, given: Mapping[str, bytes], wanted: Sequence[str] = ()) -> Outcome:
    """Runs the script in a scratch folder that holds the `given` files. An interrupt ends ABC too."""
    with tempfile.TemporaryDirectory(prefix="esterel-") as folder:
        for name, content in given.items():
            with open(os.path.join(folder, name), "wb") as draft:
                draft.write(content)
        try:
            process = Popen([program, "-s", "-q", script], cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT)
        except OSError as error:
            raise UsageError(f"cannot run {program}: {error.strerror}") from None
        with process:
            try:
                printed, _ = process.communicate()
            finally:
                process.kill()
                process.wait()
        files = {}
        for name in wanted:
            if process.returncode == 0 and os.path.exists(path := os.path.join(folder, name)):
                with open(path, "rb") as result:
                    files[name] = result.read()
    return Outcome(printed.decode(errors="replace"), files)
