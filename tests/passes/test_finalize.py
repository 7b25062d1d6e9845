"""`finalize` changes nothing but for its ending, which runs exactly when its body is over.

The reference is the same program with a labelled `halt` beside each body, which tells whether that is alive.
"""

import random

import pytest

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.checker import check_program
from esterel.simulate.interpreter import Interpreter
from esterel.simulate.interpreter.state import walk
from tests.elaborate.support import trace
from tests.support import program

FORMS = [
    *["[{} || {}]", "{}; {}", "{}; {}", "loop {}; pause end", "loop {} each S", "present S then {} else {} end"],
    *["abort {} when S", "abort {} when immediate S do {} end", "abort {} when 2 S", "weak abort {} when S do {} end"],
    *["weak abort {} when immediate S", "suspend {} when S", "suspend {} when immediate S", "every S do {} end"],
    *["trap T in {} || await S; exit T end", "signal L in emit L; {}; present pre(L) then emit O end end"],
    *["weak suspend {} when S", "weak suspend {} when immediate S", "weak suspend {} when immediate S"],
]
LEAVES = [
    "pause",
    "emit O",
    "emit P; pause; emit O",
    "sustain P",
    "await S",
    "await S; exit U",
    "present S then exit U end",
]


def twins(seed):
    """A program, its reference, and how many bodies they have."""
    rng, count = random.Random(seed), 0

    def statement(depth):
        nonlocal count
        if depth and rng.random() < 0.3:
            n, count = count, count + 1
            body, plain = statement(depth - 1)
            watched = f"trap D{n} in {plain}; exit D{n} || Alive{n} / halt end"
            return f"finalize emit Open{n}(1); {body} with emit Open{n}(-1) end", watched
        form = rng.choice(FORMS if depth else LEAVES).replace("S", rng.choice("ABC"))
        parts = [statement(depth - 1) for _ in range(form.count("{}"))]
        return ["[" + form.format(*[part[side] for part in parts]) + "]" for side in (0, 1)]

    bodies = statement(4)
    counters = "".join(f"output Open{n} : combine integer with +;" for n in range(count))
    frame = "module M: input A, B, C; output O, P; {} loop trap U in {} end; pause end end module"
    return *[program(frame.format(counters, body)) for body in bodies], count


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_endings_run_when_bodies_are_over(first):
    for seed in range(first, first + 50):
        finalizing, reference, count = twins(seed)
        check_program(finalizing)
        engines, rng = [Interpreter(finalizing), Interpreter(reference)], random.Random(seed)
        engines[1].observing, alive = True, [False] * count
        for _ in range(30):
            inputs = {name: True for name in "ABC" if rng.random() < 0.3}
            got, wanted = [engine.react(inputs) for engine in engines]
            assert got.outputs.keys() & {"O", "P"} == wanted.outputs.keys(), seed
            balances = [was + got.outputs.get(f"Open{n}", 0) for n, was in enumerate(alive)]
            alive = [any(_is_watch(s, n) for s in engines[1].save().pauses()) for n in range(count)]
            resting = {point.statement for point in walk(engines[1].save().control)}
            held = [s for s in engines[1].observation.suspended if isinstance(s, k.WeakSuspend) and s in resting]
            for n in range(count):
                is_undone = any(_is_watch(s, n) for around in held for s in k.statements(around))
                assert balances[n] in ((0, 1) if is_undone else (alive[n],)), seed


def _is_watch(statement, number):
    return isinstance(statement, k.Halt) and statement.name == f"Alive{number}"


@pytest.mark.parametrize(
    ("body", "script", "expected"),
    [
        ("weak suspend finalize pause with emit O end when A; emit P", " | A | A | | ", "| O | O | O P |"),
        ("abort weak suspend finalize halt with emit O end when A when B", " | A | A B | ", "| | O |"),
        ("abort weak suspend finalize sustain P with emit O end when immediate A when B", "A | B | ", "P | |"),
        ("weak abort weak suspend finalize pause with emit O end when A when B", " | A B | ", "| O |"),
    ],
)
def test_weak_suspension(body, script, expected):
    assert trace(f"input A, B; output O, P; {body}", script) == expected


def test_an_instance_on_a_clock():
    text = """module N: input A; output O : reg; loop abort finalize halt with emit next O end when A end end module
    main multiclock M: input C : clock, A; output O : reg; run N [clock C] end multiclock"""
    assert trace(text, "C | A | A C | | C | ") == trace(text, "C | A | A C | | C | ", "circuit") == "| | | O | O |"
