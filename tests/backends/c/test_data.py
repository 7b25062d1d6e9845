"""How actions are printed: a program in, and the C of each of its actions out."""

from pathlib import Path

import pytest

from esterel.backends.c.interfaces import ClassicUnit
from esterel.ir.grc.graph import Act, in_control_order
from esterel.passes.grc.build import build_graph
from tests.support import program

CASES = sorted(Path(__file__).with_name("cases").glob("*.strl"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_actions(case, golden):
    linked = program(case.read_text())
    data = ClassicUnit(linked, "", split=False, checks=True, latched_sensors=False).data
    actions = [node.action for node in in_control_order(build_graph(linked).root) if isinstance(node, Act)]
    golden(case.with_suffix(".actions"), "".join(f"{data.effects(action.effects)}\n" for action in actions))
