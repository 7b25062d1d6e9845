"""Text in and text out: a program beside its raw circuit, and a circuit beside what the sweep leaves of it."""

import re
from pathlib import Path

import pytest

from esterel.circuit.reader import parse_circuit
from esterel.ir.circuit.checker import check_circuit
from esterel.ir.circuit.printer import format_circuit
from esterel.passes.circuit import translate
from esterel.passes.grc.build import build_graph
from esterel.passes.sweep import tidy
from esterel.source import Source
from tests.support import program


def files(pattern):
    return pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob(pattern)), ids=lambda path: path.stem)


@files("translate/*.strl")
def test_translate(path, golden):
    raw = translate(build_graph(program(path.read_text())))
    check_circuit(raw, raw=True)
    golden(path.with_suffix(".circuit"), re.sub(r"( ; control)? @o\d+:\d+:\d+", "", format_circuit(raw)))


@files("sweep/*.circuit")
def test_sweep(path, golden):
    swept = tidy(parse_circuit(Source(path.name, path.read_text())))
    check_circuit(swept)
    golden(path.with_suffix(".swept"), format_circuit(swept))
