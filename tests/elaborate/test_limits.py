"""Large programs link, and those past docs/limits.md are refused."""

import pytest

from esterel.elaborate import scope
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.printer import format_program
from esterel.source import MAX_NESTING, MAX_SOURCE_CHARACTERS
from esterel.syntax import lexer
from tests.elaborate.support import errors, linked, module
from tests.support import program

HEAD = "input A, X : integer; output O; function F(integer) : integer;\n"


def chain(length, body):
    modules = [f"module M{n}: {body.format(f'M{n + 1}')} end module" for n in range(length)]
    return "\n".join([*modules, f"module M{length}: pause end module"])


def test_long_sequence():
    assert len(linked(HEAD + "emit O; pause;" * 25_000).body.parts) == 50_000


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("loop ", " end"),
        ("[pause; ", " || pause]"),
        ("trap T in halt handle T do ", " end"),
        ("signal S : reg in var x := 0 : integer in ", " end end"),
        ("loop ", " each tick"),
        ("weak abort ", " when 2 A"),
        ("for i < 1 dopar every A do ", " end end"),
    ],
)
def test_deep_statements(opening, closing):
    assert format_program(linked(HEAD + opening * 1000 + "halt" + closing * 1000)).count("\n") > 1000


@pytest.mark.parametrize(
    "text",
    [
        lambda n: "if ?X" + " + 1" * n + " > 0 end",
        lambda n: "await A" + " or A" * n,
        lambda n: "await pre(A" + " or A" * n + ")",
        lambda n: "if A" + " elsif A" * n + " end",
        lambda n: "emit X(" + "F(" * n + "1" + ")" * n + ")",
        lambda n: "trap T in halt handle T do " * n + "halt" + " end" * n,
    ],
)
def test_nesting_up_to_the_limit(text):
    assert not isinstance(program(module(HEAD + text(MAX_NESTING - 10))).body, k.Nothing)
    assert [error.kind for error in errors(HEAD + text(MAX_NESTING + 1))] == ["limit"]


def test_deep_modules():
    assert len(linked(chain(1000, "run {0}")).instances) == 1000


@pytest.mark.parametrize(
    "text",
    [
        chain(40, "run {0} || run {0}"),
        "for i < 10 ** 12 dopar pause end",
        "for i < 999 dopar for j < 999 dopar for k < 999 dopar pause end end end",
        "output T[70000]; halt",
        "var a[9999][9999] : integer in halt end",
        "var a[1][1][1][1][1][1][1][1][1] : integer in halt end",
        "input T[9]; await " + " xor ".join(f"T[{n}]" for n in range(9)),
        "await 9 ** 9 ** 9 tick",
        "await " + "9" * 5000 + " tick",
        "halt" + " " * MAX_SOURCE_CHARACTERS,
    ],
    ids=range(10),
)
def test_refusals(text):
    assert [error.kind for error in errors(text)] == ["limit"]


@pytest.mark.parametrize("large", ["pause;" * 500, "for j < 3000 dopar pause end"], ids=["run", "dopar"])
def test_uneven_copies_are_not_taken_for_even_ones(large, monkeypatch):
    monkeypatch.setattr(scope, "MAX_TOKENS", 10_000)
    text = f"module N: {large} end module module M: for i < 100 dopar if i = 0 then run N end end end module"
    assert len(linked(text).instances) == 1


def test_too_many_tokens(monkeypatch):
    monkeypatch.setattr(lexer, "MAX_TOKENS", 100)
    assert [error.kind for error in errors("pause;" * 50)] == ["limit"]
