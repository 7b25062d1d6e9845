"""Each program of `golden/` beside what the pass makes of it: its error, or else its levelised circuit."""

from pathlib import Path

import pytest

from esterel.diagnostics import ProgramError
from esterel.ir.circuit.printer import format_circuit
from esterel.passes.causality.levelise import levelise
from tests.passes.causality.verdicts import raw_circuit
from tests.support import program

SOURCES = sorted(Path(__file__).with_name("golden").glob("*.strl"))


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_golden(source, golden):
    try:
        text = format_circuit(levelise(raw_circuit(program(source.read_text()))))
    except ProgramError as error:
        text = f"{error}\nexit status {error.status}\n"
    assert text.startswith("test.strl:") != source.stem.startswith("kept_open")
    golden(source.with_suffix(".txt"), text)
