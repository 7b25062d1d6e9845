"""The bits of an array's element are undefined until they are written."""

import pytest

from esterel.passes.grc.build import build_graph
from esterel.simulate.engine import ENGINES
from tests.elaborate.support import linked, trace
from tests.support import require

HEADER = """type Pair = struct { n : integer, v : bool[4], far[3] : integer };
input Go, At := 0 : integer; output O : integer;"""
LOW = "m[1][0..3] := 5"

# The declaration, the writes, the expression that is read, and the result.
CASES = [
    ("m : bool[2][8]", LOW, "bin2u(m[1][0..3])", "O=5"),
    ("m : bool[2][8]", LOW, "bool2u(m[1][?At])", "O=1"),
    ("m : bool[2][8]", LOW, "bool2u(m[1][?At + 2])", "!undefined"),
    ("m : bool[2][8]", LOW, "bin2u(m[1][3..4])", "!undefined"),
    ("m : bool[2][8]", LOW, "bin2u(m[0][0..3])", "!undefined"),
    ("m : bool[2][8]", LOW, "bin2u(m[1])", "!undefined"),
    ("m : bool[2][8]", f"{LOW}; m[1][4..7] := 1", "bin2u(m[1])", "O=21"),
    ("m : bool[2][8]", f"m[1] := 255; {LOW}", "bin2u(m[1][2..5])", "O=13"),
    ("m : bool[2][8] := 0", LOW, "bin2u(m[1])", "O=5"),
    ("m : bool[2][8], k : bool[2][8]", f"m[0] := 0; {LOW}; await Go; k := m", "1", "!undefined"),
    ("m : bool[2][100]", "m[0][?At + 61 +: 4] := 9", "bin2u(m[0][63..66])", "O=9"),
    ("m : bool[2][100]", "m[0][?At + 61 +: 4] := 9", "bin2u(m[0][64..67])", "!undefined"),
    ("m : Pair[2]", "m[0].n := 7; m[0].v[1] := true", "m[0].n + bool2u(m[0].v[1])", "O=8"),
    ("m : Pair[2]", "m[0].v[1] := true", "bin2u(m[0].v)", "!undefined"),
    ("m : Pair[2]", "m[0].far[?At] := 4", "m[0].far[2]", "O=4"),
    ("m : Pair[2]", "m[0].far[?At] := 4", "m[0].far[1]", "!undefined"),
    ("m : Pair[2]", "m[0].far := {1, 2, 3}", "m[0].far[?At]", "O=3"),
    ("v : bool[8]", "v[0..3] := 5", "bin2u(v)", "O=5"),
]


def source(declaration, writes, read):
    return f"{HEADER} var {declaration} in {writes}; await Go; emit O({read}) end"


@pytest.mark.parametrize("engine", [name for name in ENGINES if name != "c-eq"])
def test_only_the_bits_that_are_read_must_be_defined(engine):
    require("cc")
    chosen = CASES if engine in ("interpreter", "circuit") else CASES[1:3] + CASES[10:12]
    assert [trace(source(*case[:3]), "At=2 | Go", engine) for case in chosen] == [f"| {case[3]}" for case in chosen]


def test_a_new_entry_forgets_the_bits():
    text = f"{HEADER} loop var m : bool[2][8] in if Go then {LOW} end; emit O(bin2u(m[1][0..3])); pause end end"
    assert trace(text, "Go | ") == trace(text, "Go | ", "circuit") == "O=5 | !undefined"


@pytest.mark.parametrize(
    ("writes", "read", "checks", "masks"),
    [
        (LOW, "bin2u(m[1][0..3])", True, ["bool[2][2]"]),
        (LOW, "bin2u(m[1][0..3])", False, []),
        (f"m := 0; {LOW}", "bin2u(m[1][0..3])", True, []),
        (LOW, "1", True, []),
    ],
)
def test_masks_exist_only_for_a_read_that_may_fail(writes, read, checks, masks):
    cells = build_graph(linked(source("m : bool[2][8]", writes, read)), checks).cells
    assert [str(cell.type) for cell in cells if cell.name.startswith("m_")] == masks
    assert [cell.initial for cell in cells if cell.name == "m"] == [None]
