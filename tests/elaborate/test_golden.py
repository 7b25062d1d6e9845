"""Text in, text out: what each statement becomes, and how each kind of diagnostic reads."""

import re
from pathlib import Path

import pytest

from esterel.elaborate.linker import elaborate
from esterel.ir.kernel.checker import check_program
from esterel.ir.kernel.printer import format_modules
from esterel.source import Source
from tests.support import esterel

HERE = Path(__file__).parent


@pytest.mark.parametrize("path", sorted(HERE.glob("lowerings/*.strl")), ids=lambda path: path.stem)
def test_lowering(path, golden):
    program = elaborate([Source(path.name, path.read_text())])
    check_program(program)
    golden(path.with_suffix(".kernel"), format_modules(program))


@pytest.mark.parametrize("path", sorted(HERE.glob("diagnostics/*.strl")), ids=lambda path: path.stem)
def test_diagnostic(path, golden):
    """A source marks its own faults, as in `% error[name]`, so that a careless refresh hides no regression."""
    lines = path.read_text().splitlines()
    command = lines[0].removeprefix("% esterel ").split()
    shown = esterel(*command, path.name, cwd=path.parent, stdin=";").stderr
    marked = [
        (str(number), mark) for number, line in enumerate(lines, 1) for mark in re.findall(r"% (\w+\[\w+\])", line)
    ]
    assert marked and re.findall(rf"(?m)^{path.name}:(\d+):\d+: (\w+\[\w+\])", shown) == marked
    golden(path.with_suffix(".txt"), shown)
