"""`integer` at 16 bits, and as C's `int`."""

import pytest

from esterel.diagnostics import ProgramError, UsageError
from esterel.ir.kernel.checker import check_program
from esterel.ir.kernel.printer import format_program
from esterel.ir.stimulus import Stimulus
from tests.elaborate.support import module
from tests.random.adapters import all_adapters
from tests.random.generator import MAIN, generate
from tests.random.stimuli import stimuli
from tests.random.trials import Trial, expected_traces, first_difference
from tests.support import program, require

ADAPTERS = {
    name: adapter for name, adapter in all_adapters().items() if "data" in adapter.profiles and not adapter.variable
}
ARITHMETIC = """module Main:
input X : integer, Y : integer, Two : unsigned<4>;
output { Sum, Product, Quotient, Negated, Shifted, Cut, Clamped } : integer, Less, Counted;
output Total : combine integer with +;
sustain {
  Sum(?X + ?Y), Product(?X * ?Y / 3), Quotient(?X / ?Y), Negated(-?X), Shifted(?X << 9 >> 2), Less if ?X + 1 < ?X,
  Cut(trunc(?X * ?Two)), Clamped(sat(?X * ?Two)), Total(?X), Total(?Y)
} || loop await ?X * 2 tick; emit Counted end
end module
"""
OPERANDS = [(32767, 1), (-32768, -1), (300, 300), (-32767, -2), (16385, 7), (1, 32767)]


def linked(text, bits):
    result = program(module(text), integer_bits=bits)
    check_program(result)
    return result


def arithmetic():
    run = [Stimulus({"X": x, "Y": y, "Two": 2}, {}) for x, y in OPERANDS]
    return Trial(ARITHMETIC, linked(ARITHMETIC, 16), [run])


def test_arithmetic_wraps_at_16_bits():
    first, second, third, *_ = [step.outputs for step in expected_traces(arithmetic())[0]]
    assert [first[name] for name in ("Sum", "Less", "Cut", "Clamped", "Total")] == [-32768, True, -2, 32767, -32768]
    assert [second[name] for name in ("Sum", "Quotient", "Negated", "Counted")] == [32767, -32768, -32768, True]
    assert [third[name] for name in ("Product", "Shifted")] == [(90000 - 65536) // 3, (300 * 512 - 131072) // 4]


@pytest.fixture(scope="module")
def trials():
    found = [arithmetic()]
    for seed in range(100):
        text = generate(seed, "data")
        try:
            narrow = program(text, MAIN, integer_bits=16)
        except ProgramError:  # it has a large literal
            continue
        found.append(Trial(text, narrow, [stimuli(narrow, seed)]))
        if len(found) == 3:
            return found
    pytest.fail("too few random programs suit 16 bits")


@pytest.mark.parametrize("name", ADAPTERS)
def test_every_engine_and_target_agrees_at_16_bits(name, trials):
    adapter = ADAPTERS[name]
    for tool in adapter.tools:
        require(tool)
    for trial, traces in zip(trials, adapter.run(trials, adapter.levels[-1]), strict=True):
        assert first_difference(expected_traces(trial), traces) is None


@pytest.mark.parametrize(
    "text",
    [
        "output O : integer; emit O(32768)",
        "output O : integer; emit O(-32769)",
        "output O : integer; emit O(40000 / 4)",
        "output O : integer; emit O(0x8000)",
        "constant K = 40000 : integer; halt",
        "await 40000 tick",
        "repeat 70000 times pause end",
    ],
)
def test_a_literal_that_does_not_fit_is_refused(text):
    assert not linked(text, 32).warnings
    with pytest.raises(ProgramError, match="-32768 to 32767"):
        linked(text, 16)


def test_what_fits_is_accepted():
    text = "output O : integer, U : unsigned<[20]>; emit O(-32768); emit U(1000000); await 32767 tick"
    assert not linked(text, 16).warnings
    assert "wraps to -25536" in str(linked("output O : integer; emit O(200 * 200)", 16).warnings[0])
    with pytest.raises(UsageError, match="16 or 32 bits"):
        linked("halt", 8)


@pytest.mark.parametrize(
    ("statement", "kernel"),
    [
        ("emit O(100 * 100 / 4)", "emit O(2500)"),
        ("emit O(200 * 200 / 4)", "emit O((200 * 200) / 4)"),
        ("emit O(40000 / 4)", "emit O(10000)"),
        ("emit O(?U)", "emit O(narrow<integer>(?U))"),
        ("emit U(200 * 200)", "emit U(40000)"),
        ("loop repeat 200 * 200 times pause end end", "positive repeat 200 * 200 times"),
        ("var a : boolean[200 * 200] in halt end", "boolean[40000]"),
    ],
)
def test_nothing_is_assumed_of_the_width_of_an_int(statement, kernel):
    assert kernel in format_program(linked(f"output O : integer, U : unsigned<[20]>; {statement}", None))
