"""Each pass, on a program that needs it."""

import pytest

from esterel.diagnostics import EsterelError
from esterel.ir.circuit.netlist import FALSE, TRUE, Gate, statistics
from esterel.logic.abc import Outcome
from esterel.passes.sequential import passes as p
from esterel.passes.sequential import restructuring, states
from esterel.passes.sequential.driver import follow
from tests.passes.sequential.support import assert_same_control, plain

KNOWLEDGE = [p.relations(), p.structure(), p.reachable_states(1)]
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
    return len(after(text, *KNOWLEDGE, *passes).registers())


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
    assert output(after(IN_STEP, *KNOWLEDGE, SIMPLIFY), "O") == FALSE


def test_clusters_stand_in_for_exact_reachability(monkeypatch):
    monkeypatch.setattr(states, "EFFORT_PER_REGISTER", 10**9)
    assert output(after(IN_STEP, *KNOWLEDGE, SIMPLIFY), "O") == FALSE


def test_two_level_logic_uses_the_care_set():
    assert output(after(IN_STEP, *KNOWLEDGE, p.two_level(1)), "O") == FALSE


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
    alone = registers(text, p.folding("decode", 1, price=9, most_hosts=0, trials=3))
    assert registers(text, p.folding("share", 1, price=9, most_hosts=2, trials=3)) < alone


def test_a_long_sequence_becomes_a_counter():
    text = module(f"loop {'await A; ' * 14} emit O end")
    result = after(text, *p.RECIPES["area"].passes)
    assert len(result.registers()) == 4 and statistics(result).literals < 60


def test_registers_are_not_shared_between_domains():
    steps = "await A; emit O; await B; emit P; await A; await B; emit Q"
    text = module(f"loop weak suspend {steps} when C; weak suspend {steps} when [A and C]; {steps} end")
    result = after(
        text,
        *KNOWLEDGE,
        p.parallels(1, price=99),
        p.binary_encoding(1, price=99),
        p.folding("share", 1, 99, most_hosts=2, trials=3),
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


def test_a_false_dependence_from_abc_is_removed(monkeypatch):
    """This ABC makes every sink read the last test, to no effect."""

    def devious_abc(_program, _script, given, _wanted):
        text = given["given.blif"].decode()
        inputs, outputs = [line.split()[1:] for line in text.splitlines()[1:3]]
        test = inputs[3]
        for name in outputs:
            text = text.replace(f" {name}\n1 1", f" {test} {name}\n10 1\n11 1")
            text = text.replace(f" {name}\n0 1", f" {test} {name}\n00 1\n01 1")
        return Outcome("", {"result.blif": text.encode()})

    monkeypatch.setattr(restructuring, "run_abc", devious_abc)
    text = module("var x := 0 : integer in loop await A; x := x + 1; if x > 2 then emit O end end end")
    replaced = []
    after(text, p.Pass("abc", lambda session: replaced.append(restructuring.restructure(session.design, "", "")), 1))
    assert replaced == [True]


def wrong_output(session):
    session.design.network.rewire(session.design.ports[0], [TRUE])


def wrong_next_state(session):
    latch = next(reversed(session.design.latches.values()))
    session.design.network.rewire(latch.sink, [session.design.network.driver(latch.sink) ^ 1])


def wrong_start(session):
    node, latch = next(iter(session.design.latches.items()))
    session.design.latches[node] = latch._replace(initial=not latch.initial)


def wrong_invariant(session):
    session.specification.invariants.append(list(session.specification.registers)[-1] ^ 1)


@pytest.mark.parametrize(
    ("fault", "claim"),
    [
        (wrong_output, "outputs and triggers"),
        (wrong_next_state, "keeps its meaning"),
        (wrong_start, "starts right"),
        (wrong_invariant, "leaves the reachable states"),
    ],
)
def test_verification_names_a_wrong_pass(fault, claim):
    with pytest.raises(EsterelError, match=f"the pass faulty .* {claim}"):
        after(module("loop await A; await B; emit O end"), *KNOWLEDGE, p.Pass("faulty", fault), SIMPLIFY)


def test_an_invariant_that_cannot_be_proved_is_not_used():
    def mislead(session):
        session.learn([wire ^ 1 for wire in session.specification.registers])

    result = after(module("loop await A; await B; emit O end"), p.Pass("mislead", mislead, 1), SIMPLIFY)
    assert output(result, "O") != FALSE
