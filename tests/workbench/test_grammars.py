"""The TextMate grammar and the Pygments lexer must see what the compiler sees."""

import json
import subprocess
from configparser import ConfigParser
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path

import pytest

from esterel.source import Source
from esterel.syntax.grammar import CONTEXTUAL, RESERVED
from esterel.workbench.listing import Listing
from tests.random.generator import generate
from tests.support import EXAMPLES, ROOT, call, esterel, missing, require

CORNERS = """%{ a %{ nested "  }% still % a comment
}% interface I: host function F(bool) : bool; generic type T; input V : value integer; end interface
data D: constant K : unsigned = 0xFF + 1_000 + 0b10 + 0o7;
type E = enum { A }, P = struct { x : E }; procedure G(out E, inout P); end data
main module M: /* %{ not /* nested */ extends mirror I; extends data D; // line %{
port Q : I; refine Q.V : init 1;
output S : string, R : reg, N : temp integer init 3, W : mem float, B : bool[4];
emit S("%{ "" // \\"); emit W(1.5e-3f + 1.f); emit ?B <= 'b1010 xor 'xF;
run P [function // G]; run Q [function + / H, // G];
always
  if case R do emit next R default do assert Fine = R end if;
  for i in 1..3 dopar nothing end for; for i < 2 doup nothing end; for i < 2 dodown nothing end;
  finalize switch ?Q.V case 1 do nothing end switch with nothing end finalize
end always
|| assume always eventually R || assert whenever R then S within 2 unless W
end module
extern module Ip: input A; output Q; relation Q depends on A; end module
multiclock Top: run M [clock C] end multiclock
module Old: input value, data, main, next; output init, default;
var for := 1, always, host : integer in always := for + host; present value then emit init else emit default end end;
await data; await next do nothing end
.
"""
SOURCES = [CORNERS, *[path.read_text() for path in sorted(EXAMPLES.glob("*/*.strl"))]]
SOURCES += [generate(seed, profile) for seed in range(3) for profile in ("software", "v7-software")]


def check(tokens, style_of):
    """Compares the style of each character that is not blank."""
    pieces = [piece for text in SOURCES for line in Listing(Source("", text)).lines() for piece in line]
    seen = iter([style_of(kind, text) for text, kind in tokens for c in text if not c.isspace()])
    wrong = []
    for number, (text, style, _) in enumerate(pieces):
        styles = {next(seen) for c in text if not c.isspace()}
        if not styles <= {"keyword" if text == "reg" else style}:  # alone, it is parsed as the name of a type
            wrong.append((text, "".join(piece.text for piece in pieces[number - 9 : number + 9])))
    assert not wrong, "\n".join(map(str, wrong))
    assert next(seen, None) is None


def styler(prefixes):
    def style_of(kind, text):
        return "name" if text == "tick" else next((prefixes[p] for p in prefixes if str(kind).startswith(p)), "")

    return style_of


def test_no_keyword_is_forgotten():
    words = {piece.text for text in SOURCES for line in Listing(Source("", text)).lines() for piece in line}
    grammar = (ROOT / "runtime" / "vscode" / "esterel.tmLanguage.json").read_text()
    assert words >= CONTEXTUAL and all(f"|{word}" in grammar or f":{word}" in grammar for word in RESERVED)


def test_textmate(tmp_path):
    require("node", "nodejs")
    if subprocess.run(["node", "-e", "require('vscode-textmate')"], capture_output=True).returncode:
        missing("needs vscode-textmate and vscode-oniguruma from npm, in $NODE_PATH")
    assert esterel("lsp", "--extension", tmp_path / "x").returncode == 0
    assert "not empty" in esterel("lsp", "--extension", tmp_path / "x").stderr
    grammar = json.loads((tmp_path / "x" / "package.json").read_text())["contributes"]["grammars"][0]["path"]
    printed = call("node", Path(__file__).with_name("tokenize.js"), tmp_path / "x" / grammar, stdin="\n".join(SOURCES))
    prefixes = {"comment": "comment", "string": "string", "constant.numeric": "number", "keyword.operator": ""}
    prefixes |= dict.fromkeys(["keyword", "storage", "constant"], "keyword")
    check(json.loads(printed), styler(prefixes | dict.fromkeys(["variable", "entity", "support"], "name")))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_pygments(newline):
    if not find_spec("pygments"):
        missing("needs Pygments")
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    name, target = setup["options.entry_points"]["pygments.lexers"].strip().split(" = ")
    lexer = EntryPoint(name, target, "pygments.lexers").load()()
    tokens = [(text, kind) for kind, text in lexer.get_tokens("\n".join(SOURCES).replace("\n", newline))]
    prefixes = {"Comment": "comment", "Literal.String": "string", "Literal.Number": "number", "Name": "name"}
    prefixes |= {"Keyword.Type": "name", "Keyword": "keyword", "Operator.Word": "keyword"}
    check(tokens, styler({f"Token.{prefix}": style for prefix, style in prefixes.items()}))
