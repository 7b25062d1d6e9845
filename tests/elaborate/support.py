"""Runs linked programs on the reference interpreter, and collects the errors of those that do not link."""

import pytest

from esterel.diagnostics import ProgramError
from esterel.ir.kernel.checker import check_program
from esterel.ir.kernel.printer import format_program
from esterel.simulate.engine import ReactionError
from esterel.simulate.machine import create_engine
from tests.support import program


def module(text):
    """A whole source stays as it is; anything else becomes the inside of a module."""
    return text if "end module" in text else f"module M:\n{text}\nend module"


def linked(text, main=None):
    result = program(module(text), main)
    check_program(result)
    return result


def kernel(text):
    """The kernel term of the body, on one line."""
    lines = format_program(linked(text)).splitlines()[1:-1]
    declarations = (
        "input ",
        "output ",
        "inputoutput ",
        "return ",
        "sensor ",
        "task ",
        "function ",
        "constant ",
        "type ",
    )
    return " ".join(line.strip() for line in lines if not line.startswith(declarations))


def trace(text, script, engine="interpreter"):
    """`script` and the result read like "A X=3 | | B", with a bar between instants. A run-time error shows as `!`."""
    machine = create_engine(engine, linked(text))
    shown = []
    for instant in script.split("|"):
        inputs = {
            name: int(value, 0) if value else True for name, _, value in (w.partition("=") for w in instant.split())
        }
        try:
            outputs = machine.react(inputs).outputs
        except ReactionError as error:
            shown.append(f"!{error.failure.fault.value}")
            break
        shown.append(" ".join(name if value is True else f"{name}={value}" for name, value in outputs.items()))
    return " ".join(" | ".join(shown).split())


def errors(text, main=None):
    with pytest.raises(ProgramError) as caught:
        program(module(text), main)
    return caught.value.diagnostics


def assert_one_error(marked, kind, words=""):
    """The source has one error, of this kind, at the `§`."""
    text = module(marked)
    found = errors(text.replace("§", ""))
    report = "\n".join(map(str, found))
    assert [(error.kind, error.place.start) for error in found] == [(kind, text.index("§"))], report
    assert words in report, report
