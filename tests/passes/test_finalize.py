"""`finalize` changes nothing but for its ending, which runs exactly when its body is over.

The reference is the same program with a task beside each body, since the interpreter says when a task is killed.
"""

import random

import pytest

from esterel.ir.kernel.checker import check_program
from esterel.simulate.interpreter import Interpreter
from tests.support import program

FORMS = [
    *["[{} || {}]", "{}; {}", "{}; {}", "loop {}; pause end", "loop {} each S", "present S then {} else {} end"],
    *["abort {} when S", "abort {} when immediate S do {} end", "abort {} when 2 S", "weak abort {} when S do {} end"],
    *["weak abort {} when immediate S", "suspend {} when S", "suspend {} when immediate S", "every S do {} end"],
    *["trap T in {} || await S; exit T end", "signal L in emit L; {}; present pre(L) then emit O end end"],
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
            watched = f"trap D{n} in {plain}; exit D{n} || exec Watch()() return R{n} end"
            return f"finalize emit Open{n}(1); {body} with emit Open{n}(-1) end", watched
        form = rng.choice(FORMS if depth else LEAVES).replace("S", rng.choice("ABC"))
        parts = [statement(depth - 1) for _ in range(form.count("{}"))]
        return ["[" + form.format(*[part[side] for part in parts]) + "]" for side in (0, 1)]

    bodies = statement(4)
    counters = "".join(f"output Open{n} : combine integer with +; return R{n};" for n in range(count))
    frame = "module M: input A, B, C; output O, P; task Watch()(); {} loop trap U in {} end; pause end end module"
    return *[program(frame.format(counters, body)) for body in bodies], count


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_endings_run_when_bodies_are_over(first):
    for seed in range(first, first + 50):
        finalizing, reference, count = twins(seed)
        check_program(finalizing)
        engines, rng = [Interpreter(finalizing), Interpreter(reference)], random.Random(seed)
        balances, alive = [0] * count, set()
        for _ in range(30):
            inputs = {name: True for name in "ABC" if rng.random() < 0.3}
            got, wanted = [engine.react(inputs) for engine in engines]
            assert got.outputs.keys() & {"O", "P"} == wanted.outputs.keys(), seed
            alive -= {launch.signal.name for launch in wanted.killed}
            alive |= {start.launch.signal.name for start in wanted.started}
            balances = [balance + got.outputs.get(f"Open{n}", 0) for n, balance in enumerate(balances)]
            assert balances == [f"R{n}" in alive for n in range(count)], seed
