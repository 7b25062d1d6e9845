"""A string that does not fit is a run-time error wherever it is stored, at any capacity, and is never cut."""

import pytest

from esterel.ir.operators import Fault
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import PythonHost
from esterel.simulate.machine import create_engine
from esterel.support.record import replace
from tests.support import program

DECLARATIONS = """constant K : string; function F() : string, Last(string, string) : string;
procedure Set(string)(); task T()(string); return R; output O : string, C : combine string with Last, Same;"""

STORES = {
    "emitted literal": ("", "emit O({text})"),
    "assigned literal": ("", "var s : string in s := {text} end"),
    "initial value of a variable": ("", "var s := {text} : string in pause end"),
    "initial value of a local signal": ("", "signal L := {text} : string in pause end"),
    "initial value of an input": ("input I := {text} : string;", "pause"),
    "constant with a value": ("constant V = {text} : string;", "emit O(V)"),
    "host constant": ("", "emit O(K)"),
    "host constant as an initial value": ("output P := K : string;", "pause"),
    "function result": ("", "emit O(F())"),
    "result of a combination": ("", 'emit C("a") || emit C("b")'),
    "operand of a combination": ("", 'emit C({text}) || emit C("")'),
    "reference of a procedure": ("", "var s : string in call Set(s)() end"),
    "argument of a task": ("", "exec T()({text}) return R"),
    "valued trap": ("", "trap X : string in exit X({text}) end"),
    "filled array": ("", "var a : string[2] := {text} in pause end"),
    "element of an array": ("", "var a : string[2] in a[1] := {text} end"),
}


def react(engine, declarations, body, text, capacity):
    source = f"module M: {DECLARATIONS} {declarations} {body} end module".replace("{text}", f'"{text}"')
    host = PythonHost({"K": text, "F": lambda: text, "Set": lambda _: text, "Last": lambda _, b: b and text})
    return create_engine(engine, replace(program(source), string_capacity=capacity), host=host).react({})


@pytest.mark.parametrize("engine", ["interpreter", "circuit"])
@pytest.mark.parametrize("capacity", [7, 80, 199])
@pytest.mark.parametrize("name", STORES)
def test_the_last_byte_fits_and_one_more_does_not(name, capacity, engine):
    text = "x" * capacity
    assert react(engine, *STORES[name], text, capacity).outputs.get("O", text) == text
    with pytest.raises(ReactionError) as error:
        react(engine, *STORES[name], text[1:] + "é", capacity)
    assert error.value.failure.fault is Fault.STRING_LENGTH


@pytest.mark.parametrize("engine", ["interpreter", "circuit"])
def test_a_string_that_is_not_stored_may_be_longer(engine):
    body = 'if F() = {text} and K <> "0123456" then emit Same end'
    assert react(engine, "", body, "0123456789", 7).outputs == {"Same": True}
