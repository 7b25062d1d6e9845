"""The host objects that random programs use, and their definitions in C and in Python."""

import atexit
import shutil
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from esterel.ir.operators import to_single
from esterel.simulate.host import PythonHost
from tests.support import call

CONSTANTS = (("LIMIT", "integer"), ("BLANK", "Token"))
FUNCTIONS = (
    ("mix", ("integer", "integer"), "integer"),
    ("larger", ("integer", "integer"), "integer"),
    ("seven", (), "integer"),
    ("odd", ("integer",), "boolean"),
    ("choose", ("boolean", "integer", "integer"), "integer"),
    ("token", ("integer",), "Token"),
    ("worth", ("Token",), "integer"),
    ("word", ("integer",), "string"),
    ("letters", ("string",), "integer"),
    ("quarter", ("integer",), "double"),
    ("narrow", ("double",), "float"),
)
TOO_LONG = ("lengthy", ("integer",), "string")  # its result does not always fit
PROCEDURES = (
    ("bump", ("integer",), ("integer",)),
    ("swap", ("integer", "integer"), ()),
    ("flip", ("boolean",), ("boolean",)),
    ("spend", ("Token",), ("integer",)),
    ("spell", ("string",), ("integer",)),
    ("idle", (), ()),
)
TASKS = (("Sleep", (), ()), ("Move", (), ("integer",)), ("Fetch", ("integer",), ("integer", "boolean")))


def within(profile, table):
    """The rows of a table that a profile allows."""
    return tuple(row for row in table if profile.abstract or "Token" not in str(row))


STRUCTURED = """function total(integer[3]) : integer, other(Pair) : Pair;
procedure stir(in integer, inout integer[3], inout Pair), halve(in integer, out integer);"""

HEADER = "typedef struct { int worth, age; } Token;\n"

SOURCE = (
    HEADER
    + r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *const words[4] = {"on", "off", "a", ""};

int LIMIT = 3;
Token BLANK = {0, 0};

void _Token(Token *to, Token from) { *to = from; }
int _eq_Token(Token a, Token b) { return a.worth == b.worth; }
int _ne_Token(Token a, Token b) { return a.worth != b.worth; }
char *_Token_to_text(Token t) { static char text[16]; sprintf(text, "%d", t.worth); return text; }
void _text_to_Token(Token *to, char *text) { to->worth = atoi(text); to->age = 0; }
int _check_Token(char *text) { return text != 0; }

int mix(int a, int b) { return (int)(((unsigned)a * 31u + (unsigned)b) % 101u); }
int larger(int a, int b) { return a > b ? a : b; }
int seven(void) { return 7; }
int odd(int a) { return a % 2 != 0; }
int choose(int first, int a, int b) { return first ? a : b; }
Token token(int a) { Token t = {0, 0}; t.worth = a % 4; return t; }
int worth(Token t) { return t.worth + 10 * t.age; }
char *word(int a) { return words[a & 3]; }
int letters(char *text) { return (int)strlen(text); }
double quarter(int a) { return a / 4.0; }
float narrow(double a) { return (float)a; }
char *lengthy(int a) { static char text[100]; memset(text, 'z', 99); return text + (a & 3) * 10; }

void bump(int *a, int b) { *a = mix(*a, b); }
void swap(int *a, int *b) { int kept = *a; *a = *b; *b = kept; }
void flip(int *a, int b) { *a = !*a != !b; }
void spend(Token *t, int a) { t->worth = (t->worth + a % 4) % 4; t->age = (t->age + 1) % 8; }
void spell(char *text, int a) { strcpy(text, word(a)); }
void idle(void) {}

typedef struct { int n; unsigned char ok, pad[3]; } Pair;
int total(int *a) { return (a[0] & 15) + (a[1] & 15) + (a[2] & 15); }
Pair other(Pair p) { p.n = p.ok ? p.pad[0] : 5; return p; }
void stir(int by, int *a, Pair *p) { a[1] = mix(a[2], by); p->pad[2] = p->pad[1]; p->n = mix(p->n, a[1]); }
void halve(int a, int *half) { *half = a / 2; }
"""
)


@cache
def object_file():
    """SOURCE compiled, in a folder that also has HEADER as random.h and lasts as long as this process."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    (folder / "random.h").write_text(HEADER)
    call("cc", "-fPIC", "-c", "-x", "c", "-", "-o", "host.o", cwd=folder, stdin=SOURCE)
    return folder / "host.o"


@dataclass(frozen=True)
class Token:
    worth: int
    age: int = field(default=0, compare=False)


def _mod(a, b):
    return -(-a % b) if a < 0 else a % b


def _mix(a, b):
    return (a * 31 + b) % 2**32 % 101


def _word(a):
    return ["on", "off", "a", ""][a & 3]


def _stir(by, a, p):
    pad = (*p["pad"][:2], p["pad"][1])
    return (a[0], _mix(a[2], by), a[2]), p | {"pad": pad, "n": _mix(p["n"], _mix(a[2], by))}


DEFINITIONS = {
    "LIMIT": 3,
    "BLANK": Token(0),
    "mix": _mix,
    "larger": max,
    "seven": lambda: 7,
    "odd": lambda a: a % 2 != 0,
    "choose": lambda first, a, b: a if first else b,
    "token": lambda a: Token(_mod(a, 4)),
    "worth": lambda t: t.worth + 10 * t.age,
    "word": _word,
    "letters": len,
    "quarter": lambda a: a / 4,
    "narrow": to_single,
    "lengthy": lambda a: "z" * (99 - (a & 3) * 10),
    "bump": _mix,
    "swap": lambda a, b: (b, a),
    "flip": lambda a, b: a != b,
    "spend": lambda t, a: Token(_mod(t.worth + _mod(a, 4), 4), (t.age + 1) % 8),
    "spell": lambda _, a: _word(a),
    "idle": lambda: None,
    "total": lambda a: sum(element & 15 for element in a),
    "other": lambda p: p | {"n": p["pad"][0] if p["ok"] else 5},
    "stir": _stir,
    "halve": lambda a, _: a // 2,
}


class RandomHost(PythonHost):
    """The same as SOURCE. Tokens come and go as text."""

    def __init__(self, **more):
        super().__init__(DEFINITIONS | more)

    def admit(self, type_, given):
        return Token(int(given))

    def present(self, type_, value):
        return str(value.worth)
