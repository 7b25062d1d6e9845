"""A large signal that carries an array is one array, and means what a signal for each element does."""

import pytest

from esterel.elaborate.expressions import memories
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.checker import check_program
from esterel.simulate.machine import create_engine
from tests.random.host import RandomHost
from tests.random.trials import expected_traces, first_difference, make_trial, replay

FRAME = """
module Writer: input W : unsigned<4>, D : unsigned<9>; output M : unsigned<9>[32]; sustain ?M[?W] <= ?D if W end module
module Main:
input W : unsigned<4> init 0, V : unsigned<4> init 1, R : unsigned<4> init 0, D : unsigned<9> init 3, A;
output O : unsigned<9>, P : unsigned<9>, Busy;
signal M : {} in {} end
end module"""
WRITING = "sustain ?M[?W] <= ?D if W || "
SET = "unsigned<9>[32] init 7"
KEPT = [
    (SET, WRITING + "sustain { ?O <= ?M[?R] if R, ?P <= pre(?M[?R]), Busy if M and not pre(M) }"),
    ("unsigned<9>[32]", WRITING + "sustain ?O <= ?M[?R] if R and A and V"),
    (SET, WRITING + "sustain ?M[?V] <= 1 if V and A || sustain ?O <= ?M[?R]"),
    (SET, "sustain { ?M[?W] <= (pre(?M[?W]) + 1) mod 9 if W, ?O <= pre(?M[pre(?M[?R])]) }"),
    (SET, "sustain { ?M[?W] <= ?D if W, ?M[5] <= ?M[?R] if ?M[1] > 3, ?O <= ?M[5] }"),
    (f"reg {SET}", "sustain { next ?M[?W] <= ?M[?R] / 2 + 1 if W, ?O <= ?M[?R], Busy if M }"),
    (SET, "run Writer || run Writer [V / W] || sustain ?O <= ?M[?R]"),
    (SET, WRITING + "every R do if ?M[?R] > 3 and A then emit Busy end; pause; emit ?O <= ?M[?R] end"),
    (SET, "weak suspend sustain ?M[?W] <= ?D if W when A || loop emit ?O <= ?M[?R]; await V each A"),
    ("unsigned<9>[4][8] init 7", "sustain { ?M[?W][?V] <= ?D if W, ?O <= ?M[?R][1] }"),
]
EXPANDED = [
    (SET, WRITING + "loop await ?M[?R] > 3; emit Busy end"),
    (SET, WRITING + "sustain Busy if M[?R]"),
    (SET, WRITING + "sustain Busy if A and ?M[?R] > 3"),
    (SET, WRITING + "loop weak abort sustain Busy if ?M[?R] > 3 when A end"),
    (SET, "sustain { ?M[0] <= ?D, ?O <= ?M[0] }"),
    (SET, "emit ?M <= 2; pause; [" + WRITING + "sustain ?O <= ?M[?R]]"),
    (f"{SET} combine +", WRITING + "sustain ?O <= ?M[?R]"),
]


def has_array(program):
    declared = [each for each in k.statements(program.body) if isinstance(each, k.DeclareVariables)]
    return any(variable.type.element for each in declared for variable in each.variables)


@pytest.mark.parametrize(("type_", "body"), KEPT + EXPANDED)
def test_a_memory_reacts_as_its_elements_would(type_, body, monkeypatch):
    trial = make_trial(FRAME.format(type_, body), 1)
    check_program(trial.program)
    assert has_array(trial.program) == ((type_, body) in KEPT)
    monkeypatch.setattr(memories, "MIN_ELEMENTS", 1000)
    expanded = make_trial(trial.text, 1)
    assert not has_array(expanded.program)
    expected = expected_traces(expanded)
    assert first_difference(expected, expected_traces(trial)) is None
    assert first_difference(expected, replay(create_engine("circuit", trial.program), RandomHost(), trial)) is None
