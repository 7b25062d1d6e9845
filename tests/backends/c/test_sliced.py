import random

import numpy
import pytest

import esterel
from esterel.diagnostics import ProgramError, UsageError
from esterel.simulate.interface import InputError
from esterel.simulate.machine import create_engine
from tests.random.generator import generate
from tests.random.stimuli import stimuli

LOCK = """module Lock: input A, B, C; output OPEN; relation A # B, C => A;
await A; await [B]; await immediate C; emit OPEN end module"""


def agrees_with_interpreter(design, instances, lanes, length, level=1):
    machine = design.sliced(instances, level)
    runs = {lane: stimuli(design.program, lane, length) for lane in lanes}
    judges = {lane: create_engine("interpreter", design.program) for lane in lanes}
    for n in range(length):
        masks = {name: sum((name in runs[lane][n].inputs) << lane for lane in lanes) for name in machine.inputs}
        outputs = machine.react(masks)
        for lane in lanes:
            expected = set(judges[lane].react(*runs[lane][n]).outputs)
            assert {name for name, mask in outputs.items() if mask >> lane & 1} == expected


@pytest.mark.parametrize("seed", range(6))
def test_each_instance_has_the_interpreters_trace(seed):
    lanes = [0, 1023, *random.Random(seed).sample(range(1, 1023), 6)]
    agrees_with_interpreter(esterel.loads(generate(seed, "pure")), 1024, lanes, 20)


@pytest.mark.parametrize("level", [0, 1, "area"])
def test_counts(level):
    text = """module M: input A, B, C; output O, P, Q;
      loop weak abort repeat 3 times await 2 A; emit O end when 5 B do emit P end each 7 C
    || loop trap T in await case 2 [A and B] do emit Q case 3 C end; exit T || await 4 tick; exit T end end
    end module"""
    agrees_with_interpreter(esterel.loads(text), 512, range(0, 512, 64), 60, level)


def test_a_circuit_that_is_split_into_functions(monkeypatch):
    monkeypatch.setattr("esterel.backends.c.equations.NODES_PER_FUNCTION", 5)
    monkeypatch.setattr("esterel.backends.c.equations.NODES_PER_FUNCTION", 5)
    agrees_with_interpreter(esterel.loads(LOCK), 512, range(0, 512, 16), 12)


def test_numpy_batches_and_reset():
    machine = esterel.loads(LOCK).sliced()
    inputs = numpy.zeros((4, 3, 8), "uint64")
    inputs[1, 0], inputs[2, 1, 7], inputs[3, 0], inputs[3, 2] = 3, 2, 3, 3
    for _ in range(2):
        outputs = machine.run(inputs)
        assert outputs.shape == (4, 1, 8)
        assert [tuple(place) for place in numpy.argwhere(outputs)] == [(3, 0, 7)] and outputs[3, 0, 7] == 2
        machine.reset()


@pytest.mark.parametrize(
    "masks", [{"A": 4, "B": 6}, {"C": 1 << 511}, {"D": 1}, {"A": 1 << 512}, {"A": -1}, {"A": True}]
)
def test_bad_inputs_are_refused(masks):
    with pytest.raises(InputError):
        esterel.loads(LOCK).sliced().react(masks)


def test_bad_buffers_and_programs_are_refused():
    machine = esterel.loads(LOCK).sliced()
    for inputs, out in ((bytes(100), None), (bytes(192), bytearray(3)), (bytes(192), bytes(64)), ([1], None)):
        with pytest.raises(InputError):
            machine.run(inputs, out)
    with pytest.raises(UsageError, match="multiple of 512"):
        esterel.loads(LOCK).sliced(100)
    with pytest.raises(UsageError, match="there is no level"):
        esterel.loads("module M: halt end module").sliced(level=7)
    for body in ("await 2000 A", "var n := 3 : integer in await n A end", "call P()()"):
        with pytest.raises(ProgramError, match=r"1:\d+: error\[target\]"):
            esterel.loads(f"module M: procedure P()(); input A; output O; {body}; emit O end module").sliced()
