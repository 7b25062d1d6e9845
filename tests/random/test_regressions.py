"""Programs on which the random comparison once found a difference, shrunk, with the right reactions."""

import pytest

from esterel.simulate.engine import ENGINES
from esterel.simulate.machine import create_engine
from tests.support import program, require

INTERFACE = "input I, J, N := 0 : integer; output O, P, W[3], Sum : combine integer with +;"

# By name: the body, then the inputs and the outputs of each instant.
CASES = {
    # v5_100 loses the code of the suspended parallel, so that the trap never ends.
    "suspended-parallel-with-a-finished-branch": (
        "loop trap T in pause; exit T || suspend [pause || emit O] when I end end",
        [({}, {"O": True}), ({"I": True}, {"O": True}), ({}, {"O": True})],
    ),
    # v5_100 with -I may take the new value for the previous one.
    "previous-value-read-after-a-restart": (
        "loop signal S in emit Sum(pre(?N)); pause; emit S end end || loop suspend pause when I end",
        [({"N": 4}, {"Sum": 0}), ({"I": True, "N": 7}, {"Sum": 4}), ({}, {"Sum": 7})],
    ),
    # v5_100 drops the inner parentheses.
    "nested-difference": ("emit Sum(10 - (?N - 1))", [({"N": 3}, {"Sum": 8})]),
    "status-in-the-index-of-a-test": (
        "loop emit W[1] if J; pause end || weak abort halt when [pre(W[mux(I, 1, 2)])]; emit P",
        [({"J": True}, {"W[1]": True}), ({"J": True}, {"W[1]": True}), ({"I": True}, {"P": True})],
    ),
    "complement-of-a-temporary-signal-and-of-an-element": (
        "signal Q : temp unsigned<[4]> init 1, A[2] : unsigned<[3]> init 2 in emit Sum(~?Q * 10 + ~?A[?N]) end",
        [({}, {"Sum": 145})],
    ),
    # The optimiser gave a gate new readers after its old ones had folded away and it was gone.
    "relay-that-ends": (
        "await I; emit O || await immediate O; emit P || await immediate P",
        [({"I": True}, {}), ({"I": True}, {"O": True, "P": True}), ({"I": True}, {})],
    ),
    "default-after-await": (
        "if case I do await J default do emit P end if; emit O",
        [({"I": True}, {}), ({"J": True}, {"O": True})],
    ),
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", CASES)
def test_reactions(name, engine):
    require("cc", "gcc")
    body, reactions = CASES[name]
    machine = create_engine(engine, program(f"module Main: {INTERFACE} {body} end module"))
    assert [(inputs, machine.react(inputs).outputs) for inputs, _ in reactions] == reactions
