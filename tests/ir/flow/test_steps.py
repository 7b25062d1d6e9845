"""Which data actions the builder takes for equal, and what the checker refuses."""

import pytest

from esterel.ir.flow import steps as f
from esterel.ir.flow.checker import check_flow
from esterel.ir.flow.words import Var
from esterel.passes.flow import PLAIN, build_flow
from esterel.passes.grc.build import build_graph
from tests.support import program


def flow_of(text):
    return build_flow(build_graph(program(text)), PLAIN)


@pytest.mark.parametrize(
    ("type_", "one", "other", "actions", "patterns"),
    [
        ("integer", "x + 1", "x + 1", 1, 1),
        ("integer", "x + 1", "x + 2", 2, 1),
        ("integer", "x + 1", "x - 1", 2, 2),
        ("integer", "F(x)", "F(x)", 1, 1),
        ("integer", "5 / x", "5 / x", 2, 2),  # an error tells which of them failed
        ("unsigned<5>", "G()", "G()", 2, 2),  # and so does a result out of range
        ("double", "0.0", "-0.0", 2, 2),
    ],
)
def test_actions_are_one_only_if_nothing_can_tell_them_apart(type_, one, other, actions, patterns):
    flow = flow_of(
        f"""module M: function F(integer) : integer, G() : unsigned<5>; procedure P(integer, {type_})();
        var x := 1 : integer, y : {type_} in
          loop y := {one}; pause; call P(x, y)(); y := {other}; pause end
        end end module"""
    )
    found = {
        step.action
        for step in f.in_order(flow.root)
        if isinstance(step, f.Do) and any(getattr(e, "cell", None) and e.cell.name == "y" for e in step.action.effects)
    }
    assert (len(found), len({action.pattern for action in found})) == (actions, patterns)


STATE = Var("state", 4, kept=True)


@pytest.mark.parametrize(
    ("kind", "targets", "details", "problem"),
    [
        (f.Put, 1, (STATE, 4), "4 is out of range"),
        (f.Put, 2, (STATE, 0), "a Put has 2 targets"),
        (f.Branch, 2, (((STATE, True),),), "no bit"),
        (f.Switch, 2, (STATE, (2, 1), 3), "out of order"),
        (f.Switch, 2, (STATE, (0, 1), 4), "out of range"),
        (f.Copy, 1, (((STATE, STATE),),), "reads a variable that it writes"),
        (f.Wake, 2, (STATE, ((), ())), "lacks a mask"),
        (f.Back, 1, (object(), ()), "no head"),
        (f.LookUp, 1, (STATE, (STATE,), ((STATE, (1, 2, 3)),), (), (0, 0, 0, 0)), "differ in length"),
        (f.End, 0, (), "second end"),
    ],
)
def test_the_checker_names_the_step_and_its_fault(kind, targets, details, problem):
    flow = flow_of("module M: input A; output O; await A; emit O end module")
    check_flow(flow)
    flow.root = kind((flow.root,) * targets, flow.root.place, *details)
    with pytest.raises(AssertionError, match=f"s0: .*{problem}"):
        check_flow(flow)
