"""A module is elaborated once for each set of generic values, and its instances lose nothing by that."""

import pytest

from esterel.elaborate import scope
from esterel.ir.kernel import terms as k
from tests.elaborate.support import assert_one_error, errors, linked, trace

ADDER = "module Add: generic constant N : integer = 1; output O : integer; emit O(N) end module\n"
RELAY = "module Relay: output O : integer; run Add end module\n"
LEAF = "module Leaf: constant K : integer; output O : integer; emit O(K) end module\n"
MIDDLE = "module Middle: output O : integer; run Leaf end module\n"


def main(body, header="output O : integer;"):
    return f" main module M: {header} {body} end module"


@pytest.mark.parametrize(
    ("library", "runs", "modules", "outputs"),
    [
        (ADDER, ["Add", "Add [constant 1 / N]", "Add [constant 3 - 2 / N]"], "Add", [1, 1, 1]),
        (ADDER, ["Add [constant 2 / N]", "Add", "Add [constant 2 / N]"], "Add Add", [2, 1, 2]),
        (ADDER + RELAY, ["Relay", "Add", "Relay"], "Add Relay", [1, 1, 1]),
        (LEAF + MIDDLE, [f"Middle [constant {n} / K]" for n in (4, 5, 4)], "Leaf Middle Leaf Middle", [4, 5, 4]),
    ],
)
def test_one_module_for_each_set_of_values(library, runs, modules, outputs):
    text = library + main("; pause; ".join(f"run {run}" for run in runs))
    assert [module.name for module in linked(text).modules] == [*modules.split(), "M"]
    assert trace(text, "| |") == " | ".join(f"O={value}" for value in outputs)


def test_functions_and_types_tell_modules_apart():
    text = "module F: type T; function G(T, T) : T; input X : T; output O : T; emit O(G(?X, ?X)) end module\n"
    runs = [f"run F [type integer / T; function {operator} / G]" for operator in "+*+"]
    text += main("; pause; ".join(runs), "input X : integer; output O : integer;")
    assert len(linked(text).modules) == 3 and trace(text, "X=3 | |") == "O=6 | O=9 | O=6"


def test_each_instance_reads_its_own_kind_of_actual():
    text = "module Copy: input I; output O; sustain O if I end module\n"
    body = "signal R : reg in sustain next R if A || run Copy [A / I] || run Copy [R / I, P / O] end"
    text += main(f"{body} || run Copy [tick / I, Q / O]", "input A; output O, P, Q;")
    assert trace(text, "A | |") == "O Q | P Q | Q"


def test_a_later_instance_does_to_its_actuals_what_the_first_did():
    text = """module Inner: output V : bool[2], O : integer init 7, D; emit { ?V[1] <= true, next D } end module
    module Outer: extends Inner; run Inner end module"""
    header = "output V : bool[2], W : bool[2], O : integer, P : integer, D, E, Seen : integer;"
    text += main("run Outer || run Outer [W / V, P / O, E / D] || emit Seen(?P)", header)
    assert trace(text, "|") == "V=2 W=2 Seen=7 | D E"


def test_an_output_is_registered_if_only_an_instance_s_reg_drives_it():
    text = "module N: output O : reg; sustain next O end module\n"
    text += main("run N || run N [P / O] || run N [Q / O] || emit Q", "output O, P, Q, R : reg, S;")
    assert [signal.name for signal in linked(text).outputs if signal.registered] == ["O", "P", "R"]


def test_paths_are_unique_and_ignore_lines():
    text = "module L: pause end module module N: run L; run L end module\n"
    text += main("run N || run N_2 / L ||\nrun N || for i < 2 dopar run X / L end")
    paths = [instance.path for instance in linked(text).instances]
    assert " ".join(map(".".join, paths)) == "N N.L N.L_2 N_2 N_3 N_3.L N_3.L_2 X X_2"
    assert paths == [instance.path for instance in linked(text.replace("\n", "\n% a comment\n")).instances]


def test_an_expansion_maps_the_module_to_its_copy():
    text = "module N: output O; var x := 0 : integer in emit O end end module\n"
    program = linked(text + main("run N [A / O] || run N [B / O]", "output A, B;"))
    module = program.modules[0]
    for (instance, expansion), branch, name in zip(program.instances.items(), program.body.branches, "AB", strict=True):
        assert expansion.module is module and expansion.copy_of(module.body) is branch
        assert expansion.copy_of(module.body.variables[0]) is branch.variables[0]
        assert [(formal.name, formal.signal.name) for formal in expansion.interface] == [("O", name)]
        assert {statement.place.instance for statement in k.statements(branch)} == {instance}


TASK = "module T: task W()(); return R; exec W()() return {}R end module module U: return R; run T end module\n"


def test_a_return_signal_is_blamed_in_the_instance_that_takes_it_again():
    (error,) = errors(TASK.format("") + main("run U; run U", "return R;"))
    assert (error.kind, error.place.path) == ("module", ("U_2", "T"))
    assert_one_error(TASK.format("§") + main("run U; run U", "return R;"), "module", "two `exec`")


def test_rules_see_into_a_module_that_is_known_already():
    body = "run U || weak suspend run U [S / R] when §A"
    assert_one_error(TASK.format("") + main(body, "return R, S; input A;"), "type", "weakly suspended")
    assert_one_error(ADDER + main("run Add; §loop run Add end"), "loop")
    assert_one_error(ADDER + main("run Add; run Add [constant 1 / §K]"), "module", "no constant `K`")


@pytest.mark.parametrize(("limit", "value"), [("MAX_TOKENS", 1500), ("MAX_NESTING", 50)])
def test_limits_count_every_instance(limit, value, monkeypatch):
    monkeypatch.setattr(scope, limit, value)
    text = f"module N: for i < 10 dopar {'loop ' * 30} pause {' end' * 30} end end module\n"
    assert linked(text + main("run N")).instances
    assert [error.kind for error in errors(text + main(f"run N || {'loop ' * 30} run N {' end' * 30}; run N"))] == [
        "limit"
    ]
