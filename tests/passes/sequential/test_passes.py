"""Each pass, on a program that needs it."""

import pytest

from esterel.diagnostics import EsterelError
from esterel.ir.circuit.netlist import FALSE, TRUE, Gate, statistics
from esterel.passes.sequential import recipes as p
from esterel.passes.sequential import states
from esterel.passes.sequential.driver import Pass, follow
from tests.passes.sequential.support import assert_same_control, plain

CARE_SET = [p.relations(), p.structure(), p.reachable_states(1)]
SIMPLIFY = p.simplify(1, rounds=3)


def after(text, *passes):
    circuit = plain(text)
    result = follow(p.RECIPES["area"]._replace(passes=list(passes)), circuit, True, None)
    assert_same_control(circuit, result)
    return result


def module(body, relations=""):
    return f"module M: input A, B, C; output O, P, Q; {relations} {body} end module"


def output(circuit, name):
    return next(wire for signal, wire in circuit.outputs.items() if signal.name == name)


def registers(text, *passes):
    return len(after(text, *CARE_SET, *passes).registers())


@pytest.mark.parametrize(("relation", "test"), [("A # B", "A and B"), ("A => B", "A and not B")])
def test_relations_are_dont_cares(relation, test):
    text = module(f"loop present [{test}] then emit O end; pause end", f"relation {relation};")
    assert output(after(text, SIMPLIFY), "O") != FALSE
    assert output(after(text, p.relations(), SIMPLIFY), "O") == FALSE


CLASH = "loop present [S and T] then emit O end; pause end"


def test_the_syntax_says_that_the_parts_of_a_sequence_exclude_each_other():
    text = module(f"signal S, T in loop await A; emit S; await B; emit T end || {CLASH} end")
    assert output(after(text, SIMPLIFY), "O") != FALSE
    assert output(after(text, p.structure(), SIMPLIFY), "O") == FALSE


IN_STEP = module(
    f"signal S, T in loop await A; emit S; await A end || loop await A; await A; emit T end || {CLASH} end"
)


def test_reachability_sees_what_the_syntax_does_not():
    assert output(after(IN_STEP, p.structure(), SIMPLIFY), "O") != FALSE
    assert output(after(IN_STEP, *CARE_SET, SIMPLIFY), "O") == FALSE


def test_clusters_stand_in_for_exact_reachability(monkeypatch):
    monkeypatch.setattr(states, "WORK_PER_REGISTER", 10**9)
    assert output(after(IN_STEP, *CARE_SET, SIMPLIFY), "O") == FALSE


def test_two_level_logic_uses_the_care_set():
    assert output(after(IN_STEP, *CARE_SET, p.two_level(1)), "O") == FALSE


def test_cofactors_remove_registers_that_move_together():
    text = module("loop await A; emit O; await A end || loop await A; await A; emit P end")
    assert (registers(text), registers(text, p.redundant_registers(1, most_literals=1))) == (5, 3)
    assert registers(text, p.redundant_registers(1, most_literals=2)) == 2


def test_equivalent_states_are_merged():
    text = module("loop await A; present B then await B; await C else await B; await C end; emit O end")
    assert registers(text) - registers(text, p.equivalent_states(1)) == 2


def test_the_first_instant_is_merged_with_a_state_like_it():
    text = module("loop await immediate A; emit O; pause end")
    assert registers(text, p.equivalent_states(1)) == 0


def test_parallels_in_sequence_share_flip_flops_behind_a_new_selector():
    text = module("loop [await A || await B || await C]; emit O; [await C || await A || await B]; emit P end")
    assert (registers(text), registers(text, p.parallels(1, price=9))) == (7, 5)


def test_folding_goes_beyond_redundant_registers():
    text = module("loop await A; emit O; await B; emit P; await C; emit Q; await A; await B; await C end")
    alone = registers(text, p.folding("decode", 1, price=9, most_partners=0, trials=3))
    assert registers(text, p.folding("share", 1, price=9, most_partners=2, trials=3)) < alone


def test_a_long_sequence_becomes_a_counter():
    text = module(f"loop {'await A; ' * 14} emit O end")
    result = after(text, *[each for each in p.RECIPES["area"].passes if each.name != "other-encodings"])
    assert len(result.registers()) == 4 and statistics(result).literals < 60
    assert all(r.label.name.startswith(("state_await_A", "state_start")) for r in result.registers().values())


def test_registers_are_not_shared_between_domains():
    steps = "await A; emit O; await B; emit P; await A; await B; emit Q"
    text = module(f"loop weak suspend {steps} when C; weak suspend {steps} when [A and C]; {steps} end")
    result = after(
        text,
        *CARE_SET,
        p.parallels(1, price=99),
        p.binary_encoding(1, price=99),
        p.folding("share", 1, 99, most_partners=2, trials=3),
    )
    assert len(result.registers()) < len(plain(text).registers())
    assert {register.domain for register in result.registers().values()} == {None, *result.frozen}


def test_a_signal_keeps_its_name_where_its_wire_survives():
    reader = "present [S and C] then emit O end; present [S or C] then emit P end"
    text = module(f"signal S in loop present [A and B] then emit S end; {reader}; pause end end")
    result = after(text, *p.RECIPES["area"].passes)
    inputs = {signal.name: wire for signal, wire in result.inputs().items()}
    named = [node.cubes for node in result.nodes if isinstance(node, Gate) and node.label and node.label.name == "S"]
    assert named == [((inputs["A"], inputs["B"]),)]


def wrong_output(context):
    context.design.network.rewire(context.design.ports[0], [TRUE])


def wrong_next_state(context):
    latch = next(reversed(context.design.latches.values()))
    context.design.network.rewire(latch.sink, [context.design.network.driver(latch.sink) ^ 1])


def wrong_start(context):
    node, latch = next(iter(context.design.latches.items()))
    context.design.latches[node] = latch._replace(initial=not latch.initial)


def wrong_invariant(context):
    context.specification.invariants.append(list(context.specification.registers)[-1] ^ 1)


def read_a_removed_gate(context):
    network = context.design.network
    gone = network.conjoin(context.specification.free[:2])
    network.release([gone])
    network.rewire(context.design.ports[0], [gone])


def read_a_removed_register(context):
    context.design.remove_latch(next(reversed(context.design.latches)))


@pytest.mark.parametrize(
    ("fault", "claim"),
    [
        (read_a_removed_gate, "which was removed"),
        (read_a_removed_register, "which was removed"),
        (wrong_output, "outputs and triggers"),
        (wrong_next_state, "keeps its meaning"),
        (wrong_start, "starts right"),
        (wrong_invariant, "leaves the reachable states"),
    ],
)
def test_verification_names_a_wrong_pass(fault, claim):
    with pytest.raises(EsterelError, match=f"the pass faulty .* {claim}"):
        after(module("loop await A; await B; emit O end"), *CARE_SET, Pass("faulty", fault), SIMPLIFY)


def test_an_invariant_that_cannot_be_proved_is_not_used():
    def mislead(context):
        context.learn([wire ^ 1 for wire in context.specification.registers])

    result = after(module("loop await A; await B; emit O end"), Pass("mislead", mislead, 1), SIMPLIFY)
    assert output(result, "O") != FALSE
