"""Text in, text out: the modules of a program, and the flat term that inlining makes of them."""

from pathlib import Path

import pytest

from esterel.elaborate.linker import elaborate
from esterel.ir.kernel.checker import check_program
from esterel.ir.kernel.printer import format_modules, format_program
from esterel.passes.inline import inline
from esterel.source import Source


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("inline/*.strl")), ids=lambda path: path.stem)
def test_inlining(path, golden):
    program = elaborate([Source(path.name, path.read_text())])
    before = format_modules(program)
    flat = inline(program)
    check_program(flat)
    assert format_modules(flat) == before
    golden(path.with_suffix(".kernel"), f"{before}\n% Inlined\n{format_program(flat)}")
