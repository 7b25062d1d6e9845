"""Syntax errors: where, what they say, and that one mistake gives one."""

import pytest

from esterel.files import decode
from esterel.source import Source
from esterel.syntax.parser import parse
from tests.elaborate.support import assert_one_error, errors

HEAD = "input A; output O : integer;\n"


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("pause §pause", "`;` is missing"),
        ("pause; §; pause", "expected a statement"),
        ("emit O(1 + §); pause", "expected an expression, found `)`"),
        ("emit O((1)§; pause; pause", "`)` is missing"),
        ("§emitt O(1); pause", "did you mean `emit`?"),
        ("present A §thn pause end", "did you mean `then`?"),
        ("§ouput P; pause", "did you mean `output`?"),
        ("input §loop; pause", "reserved"),
        ("every A do pause end §loop", "this `every` is still open"),
        ("loop pause end §module\nmodule N: pause end module", "expected `end loop`, found `end module`"),
        ("var x : integer in x §= 1 end", "`:=`"),
        ("await immediate 2 §A", "immediate and counted"),
        ("await A §$ A", "`$`"),
        ("await\u00a0A".replace("\u00a0", "§\u00a0"), "U+00A0"),
        ("emit §_O", "starts with a letter"),
        ('emit O(§"one);\npause', "closing quote"),
        ("pause §%{ %{ }%", "`}%` is missing"),
        ("pause §/* * /", "`*/` is missing"),
        ("pause §) when ( ( end ; do", "found `)`"),
    ],
)
def test_one_mistake(marked, words):
    text = HEAD + marked
    assert_one_error(f"module M: {text}" if "end module" in text else text, "syntax", words)


def test_several_mistakes():
    text = "module M:\npause pause;\nhalt;\nhalt;\nhalt;\n) ) ( end module\n\n\nmodule N:\nawait; pause end module"
    assert [error.place.line for error in errors(text)] == [2, 6, 10]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "the file is empty"),
        (b"% nothing\n", "only comments"),
        (b"% old\rmodule M: halt.\r", "CR alone"),
        (b"\x7fELF\x02\x01\0\0", "not a text file"),
        ("module M: halt.".encode("utf-16"), "UTF-16"),
        (b"module M: emit \xe9t\xe9 end module", "byte 0xE9"),
        (b"module M: loop pause", "end of the file"),
        (b"module M: pause end", "expected `module`"),
    ],
)
def test_unusable_files(content, words):
    found = parse(Source("a.strl", decode(content))).errors
    assert len(found) == 1 and words in str(found[0]), found
