"""The generated tables, and what the parser makes of correct text."""

import subprocess
import sys
from pathlib import Path

import pytest

from esterel.source import Source
from esterel.syntax import generate, tables
from esterel.syntax import tree as s
from esterel.syntax.grammar import CONTEXTUAL, RESIZERS
from esterel.syntax.lexer import tokenize
from esterel.syntax.parser import parse
from tests.elaborate.support import kernel, trace
from tests.elaborate.test_v5 import EVERYTHING
from tests.support import ROOT


def test_tables_are_current_and_have_no_conflict():
    table = generate.build_parser_table()
    assert table.sr_conflicts == table.rr_conflicts == []
    assert Path(tables.__file__).read_text() == generate.render(table), "run: python -m esterel.syntax.generate"


def test_tokens_are_those_of_plys_own_lexer():
    lexer = generate.build_lexer()
    lexer.input(EVERYTHING)
    assert [token.lexpos for token in lexer] == tokenize(Source("a.strl", EVERYTHING)).starts[:-1]


def test_linking_needs_neither_docstrings_nor_slow_imports():
    script = (
        "import sys; from esterel.pipeline import link; from esterel.source import Source;"
        "print(link([Source('a', 'module M: halt.')]).name, {'ply', 'inspect', 'difflib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-OO", "-S", "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "M set()\n", done.stderr


def bracketed(node):
    if isinstance(node, s.Binary):
        return f"({bracketed(node.left)} {node.operator} {bracketed(node.right)})"
    if isinstance(node, s.Resize):
        return f"{node.name.text}<{bracketed(node.bound)}>{bracketed(node.operand)}"
    return f"({node.operator} {bracketed(node.operand)})" if isinstance(node, s.Unary) else node.text


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("a or not b = c and d", "(a or ((not (b = c)) and d))"),
        ("-a * b - c mod d - e", "((((- a) * b) - (c mod d)) - e)"),
        ("a < b = not c", "((a < b) = (not c))"),
        ("a @ b | c & d << e + f", "(a @ (b | (c & (d << (e + f)))))"),
        ("-a ** b ** c", "(- (a ** (b ** c)))"),
        ("a => b # c xor d", "(a => (b # (c xor d)))"),
        ("1 + sat<n * 2>(a)", "(1 + sat<(n * 2)>a)"),
        ("sat < a and b > (c)", "((sat < a) and (b > c))"),
        ("1.", "1."),
        ("1.e-3f %{ a %{ nested }% % }%", "1.e-3f"),
        ('"%{ // ""\\"', '"%{ // ""\\"'),
    ],
)
def test_expressions(text, shape):
    file = parse(Source("a.strl", f"module M: x := {text}. % the end"))
    assert not file.errors
    assert bracketed(file.units[0].body.value) == shape


USES_OF_A_NAME = """
module w: type w; constant w : w; function w(w, w) : w; procedure w(w)(); task w()();
  input w, A : w, B : combine w with w; output C (w); relation w # A;
  await w; await 2 w; emit w; sustain C(w(w, w)); trap w in exit w handle w do nothing end
end module
module M: type w; input A : w, B : w; output C : w;
  var w := 1 : integer in
    w := w; signal w : integer in emit w(w); await w w do await w [w] end; if w < w then w := ?w end end
  end;
  signal w in run w / Other [signal w / I] end
end module
module Other: input I; nothing end module
"""


@pytest.mark.parametrize("word", sorted(CONTEXTUAL | RESIZERS | {"bool", "unsigned", "signed", "mux", "NAME", "WORD"}))
def test_words_of_v7_are_names_in_v5(word):
    def kernels(name):
        units = USES_OF_A_NAME.replace("await", "AWAIT").replace("with", "WITH").replace("w", name)
        units = units.replace("AWAIT", "await").replace("WITH", "with")
        return [kernel(units.replace(f"module {main}:", f"main module {main}:")) for main in (name, "M")]

    assert kernels(word) == [text.replace("zzz", word) for text in kernels("zzz")]


@pytest.mark.parametrize(
    "body",
    [
        "always [ assert Sure = (A or not A) || emit O ] end",
        "always [ always emit O end ] end",
        "always [ [ for i < 1 dopar emit O end ] ] end",
        "emit { assert (tick and tick and tick xor A) and tick, O }",
        "emit { assert (" + "tick and " * 150 + "tick) and tick, O }",
    ],
    ids=range(5),
)
def test_a_keyword_is_told_from_a_name_past_other_contextual_words(body):
    assert trace(f"module M: input A; output O; {body} end module", "") == "O"


@pytest.mark.parametrize(
    "renaming",
    ["function //F, // G", "function // a comment\n / / F, //G %{ }% ", "function // F; // G, then\n function //G"],
)
def test_slashes_in_a_function_renaming(renaming):
    text = f"""module N: output O : integer; function // F, G;
        F(integer, integer) : integer, // G;
        G(integer, integer) : integer; emit O(F(G(24, 2), 3)) end module
        module M: output O : integer; run N [{renaming}] end module"""
    assert trace(text, "") == "O=4"
