"""Each pass from circuit text to circuit text: `golden/NAME.in` becomes `golden/NAME.out`.

The text of a circuit does not hold the selection tree, so the passes that read that start from `NAME.strl`.
"""

from pathlib import Path

import pytest

from esterel.circuit.reader import parse_circuit
from esterel.ir.circuit.printer import format_circuit
from esterel.passes.sequential import recipes as r
from esterel.passes.sequential.driver import Pass, follow
from esterel.source import Source
from tests.passes.sequential.support import assert_same_control, plain

GOLDEN = Path(__file__).with_name("golden")
REACHABLE, SIMPLIFY = r.reachable_states(1), r.simplify(1, rounds=3)

# The passes that only gather don't-cares need another to show their effect.
CASES = {
    "relations": [r.relations(), SIMPLIFY],
    "structure": [r.structure(), SIMPLIFY],
    "reachable-states": [REACHABLE, SIMPLIFY],
    "two-level": [REACHABLE, r.two_level(1)],
    "equivalent-states": [REACHABLE, r.equivalent_states(1)],
    "redundant-registers": [REACHABLE, r.redundant_registers(1, most_literals=1)],
    "simplify": [SIMPLIFY],
    "decode-registers": [REACHABLE, r.folding("decode-registers", 1, price=2, most_partners=0, trials=1)],
    "multiplex-parallels": [REACHABLE, r.parallels(1, price=9)],
    "binary-encoding": [REACHABLE, r.binary_encoding(1, price=9)],
    "multiplex-registers": [REACHABLE, r.folding("multiplex-registers", 1, price=4, most_partners=1, trials=2)],
    "re-encode": [REACHABLE, r.folding("re-encode", 1, price=9, most_partners=2, trials=3)],
    "shorten-paths": [r.shorten_paths(1)],
    "anneal": [r.anneal(1, patience=6)],
}


def after(circuit, passes):
    return follow(r.RECIPES["area"]._replace(passes=passes), circuit, True, None)


@pytest.mark.parametrize("name", CASES)
def test_pass(name, golden):
    if (path := GOLDEN / f"{name}.in").exists():
        circuit = parse_circuit(Source(path.name, path.read_text("utf-8")))
    else:
        circuit = plain(path.with_suffix(".strl").read_text("utf-8"))
    result = after(circuit, CASES[name])
    assert_same_control(circuit, result)
    golden(path.with_suffix(".out"), format_circuit(result))
    without = [Pass("idle", lambda _: None, 1) if each.name == name else each for each in CASES[name]]
    assert format_circuit(after(circuit, without)) != format_circuit(result), "the pass has no effect here"


def test_every_pass_has_a_case():
    """What the other three give depends on the version of ABC."""
    assert {each.name for recipe in r.RECIPES.values() for each in recipe.passes} == {
        *CASES,
        "abc",
        "other-encodings",
        "fewest-luts",
    }
