"""Runs PLY on `grammar.py`, and writes `tables.py`: `python -m esterel.syntax.generate`.

PLY takes longer to load and to build its tables than a small program takes to compile, so that is done ahead of
time, as with lex and yacc. A test fails while the tables are out of date.
"""

from __future__ import annotations

import os
from types import SimpleNamespace
from typing import Any

from ply import lex, yacc

from esterel.files import write_files
from esterel.syntax.grammar import BLANKS, LEXER_RULES, PRECEDENCE, RULES, START, split_rule

HEADER = '''"""Written by `python -m esterel.syntax.generate`. `parser.py` describes the layout."""

# fmt: off
# ruff: noqa: E501
'''


def build_lexer() -> Any:
    rules = {f"t_{name}": pattern for name, pattern in LEXER_RULES.items()}
    module = SimpleNamespace(tokens=list(LEXER_RULES), t_ignore=BLANKS, __file__=__file__, **rules)
    return lex.lex(module=module, errorlog=lex.NullLogger())


def build_parser_table() -> Any:
    productions = [split_rule(rule) for rule in RULES]
    heads = {head for head, _, _ in productions}
    symbols = {symbol.lstrip("$") for _, body, _ in productions for symbol in body}
    grammar = yacc.Grammar(sorted(map(ply_name, symbols - heads)))
    for level, (associativity, *tokens) in enumerate(PRECEDENCE, 1):
        for token in tokens:
            grammar.set_precedence(ply_name(token), associativity, level)
    for line, (head, body, precedence) in enumerate(productions):
        grammar.add_production(head, [ply_name(symbol.lstrip("$")) for symbol in body + precedence], line=line)
    grammar.set_start(START)
    return yacc.LRGeneratedTable(grammar, "LALR")


def ply_name(symbol: str) -> str:
    """PLY wants identifiers, so punctuation goes by its character codes."""
    return symbol if symbol.isalpha() or symbol == "%prec" else f"_{symbol.encode().hex()}"


def render(table: Any) -> str:
    symbol_sets: dict[str, int] = {}
    states = []
    for state in range(len(table.lr_action)):
        by_move: dict[int, list[str]] = {}
        for symbol, move in sorted((table.lr_action[state] | table.lr_goto[state]).items()):
            by_move.setdefault(move, []).append(bytes.fromhex(symbol[1:]).decode() if symbol[0] == "_" else symbol)
        numbered = {move: symbol_sets.setdefault(" ".join(each), len(symbol_sets)) for move, each in by_move.items()}
        states.append(" ".join(f"{symbols}:{move}" for move, symbols in numbered.items()))
    lines = [HEADER, f"TOKEN_PATTERN = {'|'.join(build_lexer().lexretext)!r}"]
    for name, rows in (("SYMBOL_SETS", list(symbol_sets)), ("STATES", states)):
        lines += [f"{name} = (", *(f"    {row!r}," for row in rows), ")"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    write_files({os.path.join(os.path.dirname(__file__), "tables.py"): render(build_parser_table())})
